import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { parse } from "yaml";
import { toYaml } from "../../src/deploy/yaml-output.ts";
import { type Envoy, socketAddress, startEnvoy } from "../../src/drill/envoy/process.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { total } from "../../src/metrics/exposition.ts";
import { packagePath } from "../../src/package.ts";
import { send } from "../support/http.ts";
import { buckstop } from "../support/cli.ts";
import { startApps } from "./apps.ts";
import { startPilot, XDS_PORT } from "./pilot.ts";
import { addressOf, CHAIN, hostOf, HTTP_PORT, meshResources, NAMESPACE } from "./topology.ts";

const STAT_TAGS: string[] = parse(readFileSync(packagePath("envoy/istio/stat-tags.yaml"), "utf8")).meshConfig
  .defaultConfig.extraStatTags;

export const PROXIES = ["gateway", ...CHAIN];
export type Mesh = Awaited<ReturnType<typeof startMesh>>;

/** What `buckstop render istio` prints, under the preset whose counts are exact. */
export async function render(...flags: string[]) {
  const { code, stdout, stderr } = await buckstop(["render", "istio", "--preset", "ownership", ...flags]);
  expect(code, stderr).toBe(0);
  return stdout;
}

/** Starts the control plane and the apps. Proxies start with `restart`. */
export async function startMesh() {
  const pilot = await startPilot(addressOf("pilot"));
  const apps = await startApps();
  const proxies = new Map<string, Envoy>();
  const proxy = (name: string) => proxies.get(name)!;

  async function startProxy(name: string) {
    const labels = { buckstop: name === "gateway" ? "edge" : "enabled" };
    const type = name === "gateway" ? "router" : "sidecar";
    const id = `${type}~${addressOf(name)}~${name}-0.${NAMESPACE}~${NAMESPACE}.svc.cluster.local`;
    const bootstrap = await pilot.bootstrap(id, {
      NAME: `${name}-0`,
      NAMESPACE,
      WORKLOAD_NAME: `${name}-v1`,
      CLUSTER_ID: "Kubernetes",
      ISTIO_VERSION: "1.32.0",
      INSTANCE_IPS: addressOf(name),
      INTERCEPTION_MODE: "NONE",
      LABELS: { app: name, "service.istio.io/canonical-name": name, ...labels },
      ANNOTATIONS: { "sidecar.istio.io/extraStatTags": STAT_TAGS.join() },
    });
    // The other static resources belong to the agent, and listen on every interface.
    const xds = bootstrap.static_resources.clusters.find((cluster: any) => cluster.name === "xds-grpc");
    const endpoint = { address: socketAddress(XDS_PORT, addressOf("pilot")) };
    xds.load_assignment.endpoints = [{ lb_endpoints: [{ endpoint }] }];
    const args = ["--drain-strategy", "immediate", "--drain-time-s", "10"];
    proxies.set(name, await startEnvoy({ ...bootstrap, static_resources: { clusters: [xds] } }, { args }));
  }

  async function stopProxies(names = PROXIES) {
    apps.disconnect();
    await Promise.all(names.map((name) => proxies.get(name)?.stop()));
  }

  /** As `kubectl apply --prune`: these manifests replace all that were applied before. */
  function apply(...manifests: (string | object)[]) {
    const all = [...meshResources({ buckstop: "enabled" }), ...manifests];
    return pilot.replaceResources(
      all.map((one) => (typeof one === "string" ? one : toYaml(one))).join("---\n"),
    );
  }

  /** As new pods would. */
  async function restart(names = PROXIES) {
    await stopProxies(names);
    await Promise.all(names.map(startProxy));
  }

  /** Waits until every filter of every proxy reports this mode. */
  function modeIs(mode: string) {
    const roles = (name: string) => (name === "gateway" ? 1 : 2);
    return Promise.all(
      PROXIES.map((name) =>
        waitFor(`${name} to run in the mode ${mode}`, async () => {
          return total(await proxy(name).metrics(), "buckstop_info", { mode }) === roles(name);
        }),
      ),
    );
  }

  return {
    pilot,
    proxy,
    apply,
    restart,
    stopProxies,
    modeIs,

    /** Applies the manifests, and then starts every proxy afresh. */
    async install(...manifests: (string | object)[]) {
      await stopProxies();
      await apply(...manifests);
      await restart();
    },

    get: (pod: string, path: string, options = {}) =>
      send(`http://${addressOf(pod)}:${HTTP_PORT}${path}`, { headers: { host: hostOf(pod) }, ...options }),

    callGrpc: () => apps.callGrpc(addressOf("a"), "a"),

    /** Sends requests at once. Gives their results, and what each service received for each. */
    async measure<Result>(sendOne: () => Promise<Result>, services = CHAIN, requests = 4) {
      apps.received.clear();
      const results = await Promise.all(Array.from({ length: requests }, sendOne));
      return { results, load: services.map((name) => (apps.received.get(name) ?? 0) / requests) };
    },

    async stop() {
      await stopProxies();
      apps.stop();
      await pilot.stop();
    },
  };
}
