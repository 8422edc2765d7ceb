import { execFile } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { promisify } from "node:util";
import { UserError } from "../../errors.ts";
import { DEFAULT_ENVOY_VERSION, fetchEnvoy } from "./fetch.ts";

export interface FindOptions {
  /** The value of `--envoy`: a path, or a name on PATH. */
  envoy?: string;
  /** Told before a download begins. */
  onFetch?: (note: string) => void;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The path of a program, looked up as a shell would. */
export function findProgram(name: string): string | undefined {
  const folders = name.includes("/") ? ["."] : (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isProgram);
}

/** The path of Envoy: `--envoy`, else $ENVOY, else $BUCKSTOP_ENVOY_VERSION, else PATH, else the pinned default. */
export async function findEnvoy({ envoy, onFetch }: FindOptions = {}): Promise<string> {
  if (process.platform === "win32") {
    throw new UserError("Envoy does not run on Windows. Use WSL, or --runner model.");
  }
  const named = envoy ?? (process.env.ENVOY || undefined);
  if (named !== undefined) {
    const path = findProgram(named);
    if (!path)
      throw new UserError(`${envoy === undefined ? "$ENVOY" : "--envoy"}: "${named}" is not a program`);
    return path;
  }
  const version = process.env.BUCKSTOP_ENVOY_VERSION;
  if (version) return fetchEnvoy(version, onFetch);
  return findProgram("envoy") ?? fetchEnvoy(DEFAULT_ENVOY_VERSION, onFetch);
}

export async function envoyVersion(path: string): Promise<string> {
  const { stdout = "", stderr = "" } = await promisify(execFile)(path, ["--version"], {
    timeout: 30_000,
  }).catch((error: { stdout?: string; stderr?: string }) => error);
  const version = /version: \w+\/([\w.-]+)\//.exec(stdout)?.[1];
  if (version) return version;
  const said = (stderr || stdout).trim().split("\n")[0];
  throw new UserError(`${path} is not a working Envoy: --version gave ${said ? `"${said}"` : "nothing"}`);
}
