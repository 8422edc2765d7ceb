import { UserError } from "../errors.ts";
import { judgeConfig } from "../host/judge-config.ts";
import { displayName, readText } from "../io/text.ts";
import { parseDocuments } from "../io/documents.ts";
import { claimToVetoFilters, type HttpFilter, type Mode } from "./envoy-filter.ts";
import { isRecord } from "../io/field.ts";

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

/** The config in a JSON or YAML file, if any, under the keys that flags set. Refuses what the module would. */
export async function loadSharedConfig(
  path: string | undefined,
  flags: Record<string, unknown>,
): Promise<SharedConfig> {
  const fromFile = path === undefined ? {} : await readConfig(path);
  delete fromFile.role;
  delete fromFile.$schema;
  const fromFlags = Object.fromEntries(Object.entries(flags).filter(([, value]) => value !== undefined));
  const config = { mode: "observe", ...fromFile, ...fromFlags };

  const [problem] = configProblems(JSON.stringify({ role: "inbound", ...config }));
  if (problem === undefined) return config as SharedConfig;
  const blamesFlag = Object.keys(fromFlags).some((key) => problem.startsWith(`${key}:`));
  throw new UserError(path === undefined || blamesFlag ? problem : `${displayName(path)}: ${problem}`);
}

async function readConfig(path: string): Promise<Record<string, unknown>> {
  const [document, another] = parseDocuments(await readText(path, MAX_FILE_MIB), displayName(path));
  if (isRecord(document?.value) && !another) return document.value;
  throw new UserError(`${displayName(path)}: a filter config is one object, such as {"mode": "observe"}`);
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
