import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { spawnTethered } from "../../src/drill/envoy/tether.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { packagePath } from "../../src/package.ts";

const SOURCES = packagePath("test/istio/pilot");
const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "buckstop");
export const XDS_PORT = 21010;
const CONTROL_PORT = 21011;

/** The first build downloads and compiles Istio. */
export const BUILD_TIMEOUT_MS = 40 * 60_000;

async function go(...args: string[]) {
  try {
    return (await promisify(execFile)("go", args, { cwd: SOURCES })).stdout.trim();
  } catch (cause: any) {
    throw cause.code === "ENOENT" ? new Error("The Istio tests need Go 1.26 or later on PATH.") : cause;
  }
}

/** A folder with the program and Istio's bootstrap template, built once for each state of the sources. */
async function build() {
  const hash = createHash("sha256");
  for (const name of readdirSync(SOURCES).sort()) hash.update(name).update(readFileSync(join(SOURCES, name)));
  const folder = join(CACHE, `pilot-${hash.digest("hex").slice(0, 16)}`);
  if (existsSync(folder)) return folder;

  console.error(`Building Istio's config generator into ${folder}. The first time takes about ten minutes.`);
  mkdirSync(CACHE, { recursive: true });
  const scratch = mkdtempSync(join(CACHE, "build-"));
  try {
    await go("build", "-buildvcs=false", "-o", join(scratch, "pilot"), ".");
    const istio = await go("list", "-m", "-f", "{{.Dir}}", "istio.io/istio");
    const template = readFileSync(join(istio, "tools/packaging/common/envoy_bootstrap.json"));
    writeFileSync(join(scratch, "bootstrap.json"), template);
    if (!existsSync(folder)) renameSync(scratch, folder);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
  return folder;
}

/** Starts Istio's control plane on a loopback address. */
export async function startPilot(address: string) {
  const built = await build();
  const folder = mkdtempSync(join(tmpdir(), "buckstop-pilot-"));
  const environment = [
    `HOME=${folder}`, // keeps the image fetcher from the user's registry logins
    "CLOUD_PLATFORM=none",
    // These two filters exist only in Istio's own build of Envoy.
    "PILOT_ENABLE_METADATA_EXCHANGE=false",
    "PILOT_ENABLE_ALPN_FILTER=false",
  ];
  const flags = [
    `-xds=${address}:${XDS_PORT}`,
    `-control=${address}:${CONTROL_PORT}`,
    `-template=${join(built, "bootstrap.json")}`,
    `-modules=${folder}`,
  ];
  const pilot = spawnTethered(["env", "-i", ...environment, join(built, "pilot"), ...flags], folder, "KILL");
  const origin = `http://${address}:${CONTROL_PORT}`;
  await waitFor("the control plane", () => {
    if (!pilot.running) throw new Error(`The control plane stopped:\n${pilot.log()}`);
    return fetch(origin).catch(() => undefined);
  });

  async function send(method: string, path: string, body: string): Promise<any> {
    const response = await fetch(origin + path, { method, body });
    if (!response.ok) throw new Error(`Istio refused: ${await response.text()}`);
    return response.json();
  }
  return {
    /** Makes these the only resources. Resolves to the warnings of Istio's validation. */
    replaceResources: (yaml: string): Promise<string[]> => send("PUT", "/resources", yaml),
    bootstrap: (id: string, metadata: object) => send("POST", "/bootstrap", JSON.stringify({ id, metadata })),
    log: () => pilot.log(),
    stop: () => pilot.stop(),
  };
}
