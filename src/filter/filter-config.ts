import { UserError } from "../errors.ts";
import { judgeConfig } from "../host/judge-config.ts";
import { displayName, readText } from "../io/text.ts";
import { parseDocuments } from "../io/documents.ts";
import { isRecord } from "../io/field.ts";
import { claimToVetoFilters, type HttpFilter, type Mode } from "./envoy-filter.ts";
import { tryConfig } from "./module-file.ts";

const MAX_FILE_MIB = 1;

/** A filter config without its role, which `render` adds for each filter. */
export interface SharedConfig {
  mode: Mode;
  enforcePercent?: number;
  claimHeader?: string;
  headerPrefix?: string;
  [key: string]: unknown;
}

/** What the module's own parser objects to, such as `mode: got "on", allowed: ...`. */
export function configProblems(text: string): string[] {
  return judgeConfig(text).map((line) => line.replace(/^buckstop: bad config: /, ""));
}

/** Refuses a config on which `module`, by default this package's, would go inert. */
export function refuseBadConfig(config: object, source: string | undefined, module?: Uint8Array): void {
  const problem = problemWith(config, module);
  if (problem !== undefined) throw new UserError(source === undefined ? problem : `${source}: ${problem}`);
}

function problemWith(config: object, module?: Uint8Array): string | undefined {
  const whole = { role: "inbound", ...config };
  const [ours] = configProblems(JSON.stringify(whole));
  const trial = module && tryConfig(module, whole);
  if (trial === undefined) return ours;
  if (trial.problem === undefined) return undefined;
  return ours ?? `${trial.problem} (in version ${trial.version}, which --module names)`;
}

/**
 * The config in a JSON or YAML file, if any, under the keys that flags set and over `defaults`.
 * Refuses what the module would.
 */
export async function loadSharedConfig(
  path: string | undefined,
  flags: Record<string, unknown>,
  { defaults, module }: { defaults?: object; module?: Uint8Array } = {},
): Promise<SharedConfig> {
  const example = 'a filter config is one object, such as {"mode": "observe"}';
  const fromFile = path === undefined ? {} : sharedKeys(await readObject(path, example));
  const fromFlags = Object.fromEntries(Object.entries(flags).filter(([, value]) => value !== undefined));
  refuseBadConfig(fromFlags, undefined, module);
  const config = { mode: "observe", ...defaults, ...fromFile, ...fromFlags };
  refuseBadConfig(config, path && displayName(path), module);
  return config as SharedConfig;
}

/** The one object in a small JSON or YAML file. `expected` says what it should have held. */
export async function readObject(path: string, expected: string): Promise<Record<string, unknown>> {
  const [document, another] = parseDocuments(await readText(path, MAX_FILE_MIB), displayName(path));
  if (isRecord(document?.value) && !another) return document.value;
  throw new UserError(`${displayName(path)}: ${expected}`);
}

/** What a written config says for every role. */
export function sharedKeys(written: Record<string, unknown>): Record<string, unknown> {
  const config = { ...written };
  delete config.role;
  delete config.$schema;
  // YAML 1.1 reads a bare `off` as false.
  if (config.mode === false) config.mode = "off";
  return config;
}

/**
 * The native filters that honour a library's claims, or none. They know nothing of modes or shares,
 * so they may run only while every request is enforced.
 */
export function libraryClaimFilters(config: SharedConfig): HttpFilter[] {
  const enforcesAll =
    config.mode === "enforce" && (config.enforcePercent ?? 100) === 100 && config.ownership !== false;
  return enforcesAll ? claimToVetoFilters(config.claimHeader, config.headerPrefix) : [];
}
