/** What `render`, `image` and `check` do with their flags. */
import { printJson, printNote, printResult } from "../output.ts";
import { ExitCode, UserError } from "../../errors.ts";
import { forTerminal } from "../../io/escape.ts";
import { forShell } from "../../io/shell.ts";
import { modulePath } from "../../package.ts";
import { matters, type Rule } from "../../check/finding.ts";
import { check, readInputs } from "../../check/index.ts";
import { formatReport } from "../../check/report.ts";
import type { IstioApi } from "../../deploy/defaults.ts";
import type { Mode } from "../../filter/envoy-filter.ts";
import { libraryClaimFilters, loadSharedConfig, type SharedConfig } from "../../filter/filter-config.ts";
import { buildImage, writeImage } from "../../deploy/image.ts";
import { parseSelector } from "../../mesh/labels.ts";
import { readModule } from "../../filter/module-file.ts";
import { parseImage, type RemoteFlags, remoteModule } from "../../deploy/remote-module.ts";
import { formatEnvoyPieces, renderEnvoy } from "../../deploy/render-envoy.ts";
import {
  type Delivery,
  formatIstioObjects,
  podInstructions,
  renderIstio,
} from "../../deploy/render-istio.ts";

const JSON_VERSION = 1;

export interface RenderFlags {
  mode?: Mode;
  enforcePercent?: number;
  config?: string;
  service?: string;
  module?: string;
  libraryClaims?: boolean;
  json?: boolean;
}

export interface IstioFlags extends RenderFlags, RemoteFlags {
  api: IstioApi;
  name: string;
  namespace: string;
  selector: string;
  gatewaySelector: string;
  gateway: boolean;
}

export interface ImageFlags {
  module?: string;
  reference: string;
  json?: boolean;
}

export interface CheckFlags {
  ignore?: Rule[];
  json?: boolean;
}

export async function printIstio(flags: IstioFlags): Promise<void> {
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

export async function printEnvoy(flags: RenderFlags): Promise<void> {
  const pieces = renderEnvoy({
    config: await configOf(flags),
    modulePath: flags.module ?? modulePath(),
    libraryClaims: flags.libraryClaims,
  });
  if (flags.json) printJson({ version: JSON_VERSION, ...pieces });
  else printResult(formatEnvoyPieces(pieces));
}

export async function printImage(folder: string, flags: ImageFlags): Promise<void> {
  const reference = parseImage(flags.reference);
  const image = buildImage(await readModule(flags.module));
  await writeImage(image, folder);
  const path = folder.startsWith("-") ? `./${folder}` : folder;
  const push = {
    oras: `oras cp --from-oci-layout ${forShell(`${path}:${image.tag}`)} ${reference}`,
    crane: `crane push ${forShell(path)} ${reference}`,
  };
  if (flags.json)
    return printJson({ version: JSON_VERSION, folder, digest: image.digest, tag: image.tag, push });
  printResult(image.digest);
  const lines = [
    `Wrote an OCI layout to ${folder}. Push it with one of:`,
    `  ${push.oras}`,
    `  ${push.crane}`,
    "Then install it:",
    `  buckstop render istio --api wasmplugin --image ${reference}@${image.digest} | kubectl apply -f -`,
  ];
  printNote(lines.map(forTerminal).join("\n"));
}

export async function printCheck(sources: string[], flags: CheckFlags): Promise<void> {
  if (sources.length === 0 && process.stdin.isTTY) {
    throw new UserError("Name a file, a folder or an admin address, or pipe manifests in.");
  }
  const report = check(await readInputs(sources.length > 0 ? sources : ["-"]));
  const findings = report.findings.filter(({ rule }) => !flags.ignore?.includes(rule));
  if (findings.some(matters)) process.exitCode = ExitCode.failed;
  if (flags.json) printJson({ version: JSON_VERSION, findings, routes: report.routes });
  else printResult(formatReport({ ...report, findings }));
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
