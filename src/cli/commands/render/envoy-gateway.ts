import { type Command, InvalidArgumentError, Option } from "commander";
import { FIRST_SAFE_ENVOY, refuseCrashingProxies } from "../../../deploy/first-wasm-crash.ts";
import type { GatewayName } from "../../../deploy/objects.ts";
import { type RemoteFlags, remoteModule } from "../../../deploy/remote-module.ts";
import {
  type EnvoyGatewayOptions,
  envoyListener,
  renderEnvoyGateway,
} from "../../../deploy/render-envoy-gateway.ts";
import { UserError } from "../../../errors.ts";
import { readModule, versionOf } from "../../../filter/module-file.ts";
import { VERSION } from "../../../package.ts";
import { examples, printNote } from "../../output.ts";
import {
  addClusterTarget,
  type ConfigFlags,
  configOf,
  printObjects,
  repeatable,
  toGatewayName,
} from "./flags.ts";

interface EnvoyGatewayFlags extends ConfigFlags, RemoteFlags {
  name: string;
  gateway: GatewayName;
  role: EnvoyGatewayOptions["role"];
  listener?: string[];
  xdsListener?: string[];
  envoyVersion?: string;
  wasmLoaded?: boolean;
}

async function printEnvoyGateway(flags: EnvoyGatewayFlags): Promise<void> {
  const { name, gateway, role } = flags;
  const module = await readModule(flags.module);
  const delivery = deliveryOf(flags, module);
  const config = await configOf(flags, module);
  if (!flags.wasmLoaded) refuseCrashingProxies(flags.envoyVersion);
  const policy = renderEnvoyGateway({
    name,
    version: versionOf(module) ?? VERSION,
    gateway,
    role,
    config,
    delivery,
  });
  printObjects([policy], flags);
  const notes = [
    "remote" in delivery
      ? "Envoy Gateway applies one EnvoyExtensionPolicy to a route. If you have another, move this entry into it."
      : "This needs extensionApis.enableEnvoyPatchPolicy in Envoy Gateway's config.",
    "Its status says whether it took:",
    `  kubectl -n ${gateway.namespace} describe ${policy.kind.toLowerCase()} ${policy.metadata.name}`,
    'For the tags that label the metrics, see "buckstop render stat-tags --help".',
  ];
  printNote(notes.join("\n"));
}

function deliveryOf(flags: EnvoyGatewayFlags, module: Uint8Array): EnvoyGatewayOptions["delivery"] {
  const { gateway, listener = [], xdsListener = [] } = flags;
  const listeners = [...listener.map((name) => envoyListener(gateway, name)), ...xdsListener];
  const downloads = (flags.image ?? flags.url ?? flags.sha256 ?? flags.pullSecret) !== undefined;
  if (downloads && listeners.length > 0) {
    throw new UserError("A module that is downloaded runs on all of the Gateway's listeners. Name none.");
  }
  if (downloads) return { remote: remoteModule(flags, module) };
  if (listeners.length > 0) return { module, listeners };
  throw new UserError("Name the Gateway's listeners, such as --listener http, or give --image or --url.");
}

function toListener(text: string): string {
  if (/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError("Give the name of one entry in the Gateway's spec.listeners.");
}

export function addRenderEnvoyGateway(render: Command): void {
  addClusterTarget(render, "envoy-gateway")
    .description("print a policy for a Gateway of Envoy Gateway")
    .requiredOption("--gateway <namespace/name>", "the Gateway", toGatewayName)
    .option("--envoy-version <version>", `the version or image of its proxies; ${FIRST_SAFE_ENVOY} or later`)
    .option("--wasm-loaded", "or, on any version: its proxies run a Wasm filter, or do not exist yet")
    .option(
      "--listener <name>",
      "the first of its listeners on each port; repeatable",
      repeatable(toListener),
    )
    .option("--xds-listener <name>", "or a listener by its name in Envoy, such as tcp-80", repeatable(String))
    .addOption(
      new Option("--role <role>", "relay for a gateway inside the mesh")
        .choices(["edge", "relay"])
        .default("edge"),
    )
    .addHelpText(
      "after",
      examples(
        "buckstop render envoy-gateway --gateway shop/front --envoy-version 1.39.3 --listener http | kubectl apply -f -",
        `buckstop render envoy-gateway --gateway shop/front --wasm-loaded --image registry.example.com/buckstop:${VERSION}`,
      ),
    )
    .action(printEnvoyGateway);
}
