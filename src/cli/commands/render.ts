import { type Command, InvalidArgumentError, Option } from "commander";
import {
  DEFAULT_GATEWAY_SELECTOR,
  DEFAULT_SELECTOR,
  ISTIO_APIS,
  type IstioApi,
} from "../../deploy/defaults.ts";
import { type RemoteFlags, remoteModule } from "../../deploy/remote-module.ts";
import { formatEnvoyPieces, renderEnvoy } from "../../deploy/render-envoy.ts";
import {
  type Delivery,
  formatIstioObjects,
  podInstructions,
  renderIstio,
} from "../../deploy/render-istio.ts";
import { UserError } from "../../errors.ts";
import { type Mode, MODES } from "../../filter/envoy-filter.ts";
import { libraryClaimFilters, loadSharedConfig, type SharedConfig } from "../../filter/filter-config.ts";
import { readModule } from "../../filter/module-file.ts";
import { DEFAULT_ROOT_NAMESPACE } from "../../mesh/istio.ts";
import { parseSelector } from "../../mesh/labels.ts";
import { modulePath, VERSION } from "../../package.ts";
import { examples, printJson, printNote, printResult } from "../output.ts";

const JSON_VERSION = 1;

interface RenderFlags {
  mode?: Mode;
  enforcePercent?: number;
  config?: string;
  service?: string;
  module?: string;
  libraryClaims?: boolean;
  json?: boolean;
}

interface IstioFlags extends RenderFlags, RemoteFlags {
  api: IstioApi;
  name: string;
  namespace: string;
  selector: string;
  gatewaySelector: string;
  gateway: boolean;
}

async function printIstio(flags: IstioFlags): Promise<void> {
  const options = {
    name: flags.name,
    namespace: flags.namespace,
    selector: parseSelector(flags.selector),
    gatewaySelector: flags.gateway ? parseSelector(flags.gatewaySelector) : undefined,
    delivery: deliveryOf(flags, await readModule(flags.module)),
    config: await configOf(flags),
    libraryClaims: flags.libraryClaims,
  };
  const items = renderIstio(options);
  if (flags.json) printJson({ apiVersion: "v1", kind: "List", items });
  else printResult(formatIstioObjects(items));
  printNote(podInstructions(options));
}

async function printEnvoy(flags: RenderFlags): Promise<void> {
  const pieces = renderEnvoy({
    config: await configOf(flags),
    modulePath: flags.module ?? modulePath(),
    libraryClaims: flags.libraryClaims,
  });
  if (flags.json) printJson({ version: JSON_VERSION, ...pieces });
  else printResult(formatEnvoyPieces(pieces));
}

async function configOf(flags: RenderFlags): Promise<SharedConfig> {
  const { mode, enforcePercent, service } = flags;
  const config = await loadSharedConfig(flags.config, { mode, enforcePercent, service });
  if (enforcePercent !== undefined && config.mode !== "enforce") {
    throw new UserError(`--enforce-percent does nothing in the mode ${config.mode}. Add --mode enforce.`);
  }
  if (flags.libraryClaims && libraryClaimFilters(config).length === 0) {
    printNote("--library-claims adds nothing until ownership is enforced for every request.\n");
  }
  return config;
}

function deliveryOf(flags: IstioFlags, module: Uint8Array): Delivery {
  const { api } = flags;
  if (api !== "envoyfilter") return { api, remote: remoteModule(flags, module) };
  if ((flags.image ?? flags.url ?? flags.sha256 ?? flags.pullSecret) === undefined) return { api, module };
  throw new UserError(
    "An EnvoyFilter holds the module itself. To download it, add --api wasmplugin or trafficextension.",
  );
}

function toName(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError("Give up to 63 lower-case letters, digits and dashes.");
}

function toPercent(text: string): number {
  if (/^\d+(\.\d+)?%?$/.test(text) && Number.parseFloat(text) <= 100) return Number.parseFloat(text);
  throw new InvalidArgumentError("Give a number from 0 to 100.");
}

function addTarget(render: Command, name: string): Command {
  return render
    .command(name)
    .addOption(new Option("--mode <mode>", "default: that of --config, else observe").choices(MODES))
    .option(
      "--enforce-percent <percent>",
      "enforce for this share of call trees, and observe the rest",
      toPercent,
    )
    .option("--config <file>", "a filter config in JSON or YAML, for every role")
    .option("--library-claims", "also honour claims from callees that have no sidecar")
    .option("--json", "print JSON");
}

function addRenderIstio(render: Command): void {
  addTarget(render, "istio")
    .description("print manifests for kubectl apply")
    .addOption(new Option("--api <api>", "the kind of object").choices(ISTIO_APIS).default("envoyfilter"))
    .option(
      "-n, --namespace <name>",
      "Istio's root namespace reaches all others",
      toName,
      DEFAULT_ROOT_NAMESPACE,
    )
    .option("-l, --selector <labels>", "the pods whose sidecars run the filter", DEFAULT_SELECTOR)
    .option("--gateway-selector <labels>", "the gateways that run it", DEFAULT_GATEWAY_SELECTOR)
    .option("--no-gateway", "print nothing for gateways")
    .option("--name <name>", "of this installation, to keep several side by side", toName, "buckstop")
    .option("--module <file>", "the module to embed or pin (default: this package's)")
    .option("--image <reference>", "wasmplugin and trafficextension: the image to pull")
    .addOption(new Option("--url <url>", "or the module's address").conflicts(["image", "pullSecret"]))
    .option("--sha256 <digest>", "of that image or module (default: that of --module)")
    .option("--pull-secret <name>", "a Secret for the registry, in the same namespace")
    .addHelpText(
      "after",
      examples(
        "buckstop render istio | kubectl apply -f -",
        "buckstop render istio --config buckstop.json --mode enforce --enforce-percent 10 | kubectl apply -f -",
        `buckstop render istio --api wasmplugin --image registry.example.com/buckstop:${VERSION}`,
      ),
    )
    .action(printIstio);
}

function addRenderEnvoy(render: Command): void {
  addTarget(render, "envoy")
    .description("print the filter entries and stats tags for plain Envoy")
    .option("--service <name>", "the name in claims and metrics (default: from Envoy's node)")
    .option("--module <path>", "where Envoy finds the module (default: in this package)")
    .addHelpText("after", examples("buckstop render envoy --mode enforce --module /etc/envoy/buckstop.wasm"))
    .action(printEnvoy);
}

export function addRenderCommand(program: Command): void {
  const render = program.command("render").description("print the config that installs the filter");
  addRenderIstio(render);
  addRenderEnvoy(render);
}
