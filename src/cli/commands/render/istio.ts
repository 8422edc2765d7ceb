import { type Command, Option } from "commander";
import {
  DEFAULT_GATEWAY_SELECTOR,
  DEFAULT_SELECTOR,
  ISTIO_APIS,
  type IstioApi,
} from "../../../deploy/defaults.ts";
import type { GatewayName } from "../../../deploy/objects.ts";
import { loadOverrides } from "../../../deploy/overrides.ts";
import { type RemoteFlags, remoteModule } from "../../../deploy/remote-module.ts";
import {
  type Delivery,
  type IstioOptions,
  podInstructions,
  renderIstio,
} from "../../../deploy/render-istio.ts";
import { UserError } from "../../../errors.ts";
import { readModule, versionOf } from "../../../filter/module-file.ts";
import { DEFAULT_ROOT_NAMESPACE } from "../../../mesh/istio.ts";
import { parseSelector } from "../../../mesh/labels.ts";
import { VERSION } from "../../../package.ts";
import { examples, printNote } from "../../output.ts";
import {
  addClusterTarget,
  type ConfigFlags,
  configOf,
  LIBRARY_CLAIMS,
  printObjects,
  repeatable,
  toGatewayName,
  toName,
} from "./flags.ts";

interface IstioFlags extends ConfigFlags, RemoteFlags {
  api: IstioApi;
  name: string;
  namespace: string;
  revision?: string;
  selector: string;
  overrides?: string;
  gatewaySelector: string;
  gateway: boolean;
  relaySelector?: string;
  waypoint?: GatewayName[];
}

async function printIstio(flags: IstioFlags): Promise<void> {
  const module = await readModule(flags.module);
  const delivery = deliveryOf(flags, module);
  const config = await configOf(flags, module);
  const options: IstioOptions = {
    name: flags.name,
    namespace: flags.namespace,
    version: versionOf(module),
    revision: flags.revision,
    selector: parseSelector(flags.selector),
    overrides:
      flags.overrides === undefined ? undefined : await loadOverrides(flags.overrides, config, module),
    gatewaySelector: flags.gateway ? parseSelector(flags.gatewaySelector) : undefined,
    relaySelector: flags.relaySelector === undefined ? undefined : parseSelector(flags.relaySelector),
    waypoints: flags.waypoint,
    delivery,
    config,
    libraryClaims: flags.libraryClaims,
  };
  printObjects(renderIstio(options), flags);
  printNote(podInstructions(options));
  if (flags.waypoint)
    printNote("\nWaypoints are experimental, and take the filter at once, without a label.");
}

function deliveryOf(flags: IstioFlags, module: Uint8Array): Delivery {
  const { api } = flags;
  if (api !== "envoyfilter") return { api, remote: remoteModule(flags, module) };
  if ((flags.image ?? flags.url ?? flags.sha256 ?? flags.pullSecret) === undefined) return { api, module };
  throw new UserError(
    "An EnvoyFilter holds the module itself. To download it, add --api wasmplugin or trafficextension.",
  );
}

export function addRenderIstio(render: Command): void {
  addClusterTarget(render, "istio")
    .description("print manifests for Istio")
    .addOption(
      new Option("--api <api>", "the kind of object; all but the first download the module")
        .choices(ISTIO_APIS)
        .default("envoyfilter"),
    )
    .option(
      "-n, --namespace <name>",
      "Istio's root namespace reaches all others",
      toName,
      DEFAULT_ROOT_NAMESPACE,
    )
    .option("--revision <name>", "the one control plane that reads the objects (default: all)", toName)
    .option("-l, --selector <labels>", "the pods whose sidecars run the filter", DEFAULT_SELECTOR)
    .option("--overrides <file>", "configs for single services, by the value of their pods' label")
    .option("--gateway-selector <labels>", "the ingress gateways that run it", DEFAULT_GATEWAY_SELECTOR)
    .option("--no-gateway", "print nothing for ingress gateways")
    .option(
      "--relay-selector <labels>",
      "the internal and egress gateways that run it, such as buckstop=relay",
    )
    .option(
      "--waypoint <namespace/name>",
      "experimental: a waypoint that runs it; repeatable",
      repeatable(toGatewayName),
    )
    .option(...LIBRARY_CLAIMS)
    .addHelpText(
      "after",
      examples(
        "buckstop render istio | kubectl apply -f -",
        "buckstop render istio --config buckstop.json --mode enforce --enforce-percent 10 | kubectl apply -f -",
        `buckstop render istio --api wasmplugin --image registry.example.com/buckstop:${VERSION}`,
      ) +
        "\n\nTo switch every installation off:\n" +
        "  kubectl delete istio-io --all-namespaces --selector app.kubernetes.io/name=buckstop",
    )
    .action(printIstio);
}
