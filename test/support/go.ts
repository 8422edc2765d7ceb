import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

export const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "buckstop");

/** No inlining and no debug data, for a shorter build. Builds share compiled packages only if these agree. */
export const QUICK_BUILD = "-gcflags=all=-l -dwarf=false";

/** Istio needs this Go. An older one fetches it, like any module. */
export const GO_ENV = { GOTOOLCHAIN: "go1.27.3", CGO_ENABLED: "0", GOGC: "400" };

export async function go(args: string[], { cwd = tmpdir(), env = {} } = {}) {
  try {
    const options = { cwd, env: { ...process.env, ...GO_ENV, ...env } };
    return (await promisify(execFile)("go", args, options)).stdout.trim();
  } catch (cause: any) {
    throw cause.code === "ENOENT" ? new Error("These tests need Go on PATH.") : cause;
  }
}

/** Fills `folder` unless it exists. A build that is cut short leaves no folder. */
export async function buildOnce(folder: string, fill: (scratch: string) => Promise<unknown>) {
  if (existsSync(folder)) return folder;
  console.error(`Building ${folder}, once. This can take several minutes.`);
  mkdirSync(CACHE, { recursive: true });
  const scratch = mkdtempSync(join(CACHE, "build-"));
  try {
    await fill(scratch);
    if (!existsSync(folder)) renameSync(scratch, folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return folder;
}
