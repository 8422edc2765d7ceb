/** The flags that the targets of `render` share. */
import { type Command, InvalidArgumentError, Option } from "commander";
import {
  formatObjects,
  type GatewayName,
  type KubernetesObject,
  NAME,
  NAME_RULE,
} from "../../../deploy/objects.ts";
import { UserError } from "../../../errors.ts";
import { type Mode, MODES, type Preset, PRESETS } from "../../../filter/envoy-filter.ts";
import { libraryClaimFilters, loadSharedConfig, type SharedConfig } from "../../../filter/filter-config.ts";
import { printJson, printNote, printResult } from "../../output.ts";

export interface ConfigFlags {
  mode?: Mode;
  enforcePercent?: number;
  preset?: Preset;
  config?: string;
  service?: string;
  module?: string;
  libraryClaims?: boolean;
  json?: boolean;
}

export const LIBRARY_CLAIMS = [
  "--library-claims",
  "also honour claims from callees that have no sidecar",
] as const;

export function addTarget(render: Command, name: string): Command {
  return render
    .command(name)
    .addOption(new Option("--mode <mode>", "default: that of --config, else observe").choices(MODES))
    .option(
      "--enforce-percent <percent>",
      "enforce for this share of call trees, and observe the rest",
      toPercent,
    )
    .addOption(new Option("--preset <preset>", "default: that of --config, else adaptive").choices(PRESETS))
    .option("--config <file>", "a filter config in JSON or YAML, for every role")
    .option("--json", "print JSON");
}

/** A target whose output is Kubernetes objects, which hold the module or say where to download it. */
export function addClusterTarget(render: Command, name: string): Command {
  return addTarget(render, name)
    .option("--name <name>", "of this installation, to keep several side by side", toName, "buckstop")
    .option("--module <file>", "the module to embed or pin (default: this package's)")
    .option("--image <reference>", "the image to download the module from")
    .addOption(new Option("--url <url>", "or the module's address").conflicts(["image", "pullSecret"]))
    .option("--sha256 <digest>", "of that image or module (default: that of --module)")
    .option("--pull-secret <name>", "a Secret for the registry, in the same namespace");
}

export async function configOf(flags: ConfigFlags, module: Uint8Array): Promise<SharedConfig> {
  const { mode, enforcePercent, preset, service } = flags;
  // Written out, so that the config means the same to a proxy that still runs an earlier module.
  const defaults = { preset: "adaptive" };
  const config = await loadSharedConfig(
    flags.config,
    { mode, enforcePercent, preset, service },
    { defaults, module },
  );
  if (enforcePercent !== undefined && config.mode !== "enforce") {
    throw new UserError(`--enforce-percent does nothing in the mode ${config.mode}. Add --mode enforce.`);
  }
  if (flags.libraryClaims && libraryClaimFilters(config).length === 0) {
    printNote("--library-claims adds nothing until ownership is enforced for every request.\n");
  }
  return config;
}

export function printObjects(items: KubernetesObject[], { json }: ConfigFlags): void {
  if (json) printJson({ apiVersion: "v1", kind: "List", items });
  else printResult(formatObjects(items));
}

export function toName(text: string): string {
  if (NAME.test(text)) return text;
  throw new InvalidArgumentError(`Give ${NAME_RULE}.`);
}

export function toGatewayName(text: string): GatewayName {
  const [namespace = "", name = "", more] = text.split("/");
  if (more === undefined && [namespace, ...name.split(".")].every((part) => NAME.test(part)))
    return { namespace, name };
  throw new InvalidArgumentError("Give a Gateway as NAMESPACE/NAME.");
}

/** The parser of a flag that may be given several times. */
export function repeatable<T>(parse: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

function toPercent(text: string): number {
  if (/^\d+(\.\d+)?%?$/.test(text) && Number.parseFloat(text) <= 100) return Number.parseFloat(text);
  throw new InvalidArgumentError("Give a number from 0 to 100.");
}
