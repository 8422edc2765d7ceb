import { createHash } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { spawnTethered } from "../../src/drill/envoy/tether.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { packagePath } from "../../src/package.ts";
import { buildOnce, CACHE, go, QUICK_BUILD } from "../support/go.ts";

const SOURCES = packagePath("test/istio/pilot");
export const XDS_PORT = 21010;
const CONTROL_PORT = 21011;

/** The first build downloads and compiles Istio. */
export const BUILD_TIMEOUT_MS = 40 * 60_000;

/** A folder with the program and Istio's bootstrap template, built once for each state of the sources. */
export function buildPilot() {
  const hash = createHash("sha256");
  for (const name of readdirSync(SOURCES).sort()) hash.update(name).update(readFileSync(join(SOURCES, name)));
  return buildOnce(join(CACHE, `pilot-${hash.digest("hex").slice(0, 16)}`), async (folder) => {
    const here = { cwd: SOURCES };
    await go(
      ["build", "-buildvcs=false", QUICK_BUILD, "-ldflags=-s -w", "-o", join(folder, "pilot"), "."],
      here,
    );
    const istio = await go(["list", "-m", "-f", "{{.Dir}}", "istio.io/istio"], here);
    const template = readFileSync(join(istio, "tools/packaging/common/envoy_bootstrap.json"));
    writeFileSync(join(folder, "bootstrap.json"), template);
  });
}

/** Starts Istio's control plane on a loopback address. */
export async function startPilot(address: string, settings: string[] = []) {
  const built = await buildPilot();
  const folder = mkdtempSync(join(tmpdir(), "buckstop-pilot-"));
  const environment = [
    `HOME=${folder}`, // keeps the image fetcher from the user's registry logins
    "CLOUD_PLATFORM=none",
    // These two filters exist only in Istio's own build of Envoy.
    "PILOT_ENABLE_METADATA_EXCHANGE=false",
    "PILOT_ENABLE_ALPN_FILTER=false",
    ...settings,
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
    /** Resolves to the listeners and routes of each proxy in a cluster. The running control plane is left alone. */
    generate: (cluster: object) => send("POST", "/generate", JSON.stringify(cluster)),
    log: () => pilot.log(),
    stop: () => pilot.stop(),
  };
}
