/** The system under test: visitor -> ingress gateway -> cart -> stock -> ledger. Each hop is retried twice. */
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { VERSION } from "../../src/package.ts";
import { MODULE_0_2_0 } from "../support/released.ts";
import { LOGS, REGISTRY } from "./cluster/layout.ts";
import { expectFilters, type Pod, podsOf } from "./proxies.ts";
import { apply, attempt, eventually, fixture, get, sh } from "./shell.ts";

export const SERVICES = ["cart", "stock", "ledger"];
export const GATEWAY = "istio-ingressgateway";
export const PROXIES = [GATEWAY, ...SERVICES];
export const PROTOCOLS = ["http", "grpc"];
/** As the docs name it. */
export const IMAGE = /registry\.example\.com\/buckstop:[\w.-]+/.exec(
  readFileSync(new URL("../../docs/install.md", import.meta.url), "utf8"),
)![0];
export const IMAGE_0_2_0 = `${REGISTRY}/buckstop:0.2.0`;
export const OURS = "--all-namespaces --selector app.kubernetes.io/name=buckstop";

const FRONT_DOOR = `${GATEWAY}.istio-system`;
/** The size of a probe. */
export const SENT = 5;
export const STORM = [3 * SENT, 9 * SENT, 27 * SENT];

export function workload(name: string, { next = "", labels = {}, namespace = "shop" }) {
  const metadata = { name, namespace };
  const container = {
    name: "app",
    image: "app",
    env: [{ name: "NEXT", value: next }],
    readinessProbe: { httpGet: { port: 9000, path: "/ready" } },
    // Time for callers to hear that the pod is going.
    lifecycle: { preStop: { sleep: { seconds: 3 } } },
  };
  const template = {
    metadata: {
      labels: { app: name, ...labels },
      annotations: { "traffic.sidecar.istio.io/excludeInboundPorts": "9000" },
    },
    spec: { containers: [container] },
  };
  const selector = { app: name };
  const ports = [
    { name: "http", port: 8080 },
    { name: "grpc", port: 9090 },
  ];
  return [
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { selector: { matchLabels: selector }, template },
    },
    { apiVersion: "v1", kind: "Service", metadata, spec: { selector, ports } },
  ];
}

export const applyRoutes = () => sh(`kubectl apply -f '${fixture("shop.yaml")}'`);

export async function openShop() {
  await applyRoutes();
  // On the pods, since a label on the namespace would overrule their choice of a revision.
  const labels = { "sidecar.istio.io/inject": "true", buckstop: "enabled" };
  await apply(
    ...workload("visitor", {}),
    ...SERVICES.flatMap((name, index) => workload(name, { next: SERVICES[index + 1], labels })),
  );
  await sh("kubectl wait deployment --all --for condition=Available --timeout 400s");
}

/** Changes a Deployment's pod template, and waits for its new pods. */
export const changePods = (app: string, metadata: object) =>
  sh(`kubectl patch deployment ${app} -p '${JSON.stringify({ spec: { template: { metadata } } })}'
      kubectl rollout status deployment ${app}`);

/** Waits until the old pods are gone, too: a rollout counts as done while they still drain. */
export async function restartPods(app: string) {
  const old = await podsOf(app);
  await sh(`kubectl rollout restart deployment ${app}; kubectl rollout status deployment ${app}
            kubectl wait --for delete --timeout 300s pod ${old.map(({ name }) => name).join(" ")}`);
}

/** What release 0.2.0 rendered for `--mode enforce`. */
export const manifestsOf020 = (api: string) =>
  readFileSync(fixture(`0.2.0/${api}.yaml`), "utf8")
    .replaceAll("MODULE", readFileSync(MODULE_0_2_0, "base64"))
    .replaceAll("observe", "enforce");

export const sidecar = (mode: string, version = VERSION, name = "buckstop") =>
  ["inbound", "outbound"].map((role) => `${name}-${role} ${mode} ${version}`);

/** What each proxy runs under a default installation. */
export const everywhere = (mode: string, version = VERSION) => ({
  [GATEWAY]: [`buckstop-edge ${mode} ${version}`],
  ...Object.fromEntries(SERVICES.map((app) => [app, sidecar(mode, version)])),
});

export const NOWHERE = Object.fromEntries(PROXIES.map((app) => [app, []]));

async function printCluster() {
  const recent = `find ${LOGS} -mmin -3 -type f -name '*_*' -exec tail -v -n 30 {} + | grep -vE '\\s(info|probes)\\s|^app URL|^$' | cut -c 1-400`;
  console.error((await attempt(`kubectl get pods --all-namespaces --show-labels; ${recent}`)).stdout);
}

export const watchForFailure = () => onTestFailed(printCluster);

/** Undoes what any test may have left: no filter, and cart with this value of the label. */
export async function resetShop(label: string | null = "enabled") {
  watchForFailure();
  await sh(
    `kubectl delete istio-io ${OURS}; kubectl -n istio-system delete secret --selector owner=helm,name=buckstop`,
  );
  await changePods("cart", { labels: { buckstop: label } });
  await expectFilters(NOWHERE);
}

/** Saves what Prometheus would scrape from each pod's agent. */
export async function scrape(file: string) {
  const urls = (await podsOf(...PROXIES)).map(({ ip }) => `http://${ip}:15020/stats/prometheus`);
  await sh(`curl -fsS ${urls.join(" ")} > ${file}`);
}

export const control = async ({ ip }: Pod, path: string, query = {}) =>
  JSON.parse(await get(`http://${ip}:9000${path}?${new URLSearchParams(query)}`));

/** Sends a probe's requests, five at once. Resolves to how many were served, and to how many each app received. */
export async function probe(
  protocol: string,
  method: string,
  { host = FRONT_DOOR, apps = SERVICES, id = randomUUID(), count = SENT } = {},
) {
  const found = await podsOf("visitor", ...apps);
  const visitor = found.find(({ app }) => app === "visitor")!;
  const { ok: served = 0 } = await control(visitor, "/send", {
    host,
    protocol,
    method,
    count,
    probe: id,
  });
  const load = apps.map(() => 0);
  for (const pod of found.filter((pod) => pod !== visitor))
    load[apps.indexOf(pod.app)] += await control(pod, "/received", { probe: id });
  return { served, load };
}

// The two below repeat their probe until it settles: a connection from before a change serves once more as it did
// then, and a sidecar that has seen no failure yet lets a few more retries through.

/** While ledger fails, each hop triples the load. */
export async function expectStorm() {
  for (const protocol of PROTOCOLS)
    await eventually(async () =>
      expect(await probe(protocol, "Fail"), protocol).toEqual({ served: 0, load: STORM }),
    );
}

/** While ledger fails, only the hop next to it retries. */
export async function expectNoStorm() {
  for (const protocol of PROTOCOLS)
    await eventually(async () => {
      const { load } = await probe(protocol, "Fail");
      expect(load.slice(0, 2), protocol).toEqual([SENT, SENT]);
      expect(load[2], protocol).toBeGreaterThanOrEqual(SENT);
      expect(load[2], protocol).toBeLessThanOrEqual(3 * SENT);
    });
}

type Outcomes = Record<string, Record<string, number>>;
const countOf = (tally: Record<string, number>) =>
  Object.values(tally).reduce((sum, count) => sum + count, 0);

/** Requests that should all be served, from two clients of each protocol, until the test ends. */
export async function startLoad({ host = FRONT_DOOR, pauseMs = 200, protocols = PROTOCOLS } = {}) {
  const [visitor] = await podsOf("visitor");
  const ask = (path: string): Promise<Outcomes> => control(visitor!, path, { host, pauseMs, protocols });
  await ask("/load/start");
  onTestFinished(async () => void (await ask("/load/stop")));

  /** Waits for some more requests of each protocol. */
  async function goOn(more = 5) {
    const before = await ask("/load");
    await eventually(async () => {
      const now = await ask("/load");
      for (const protocol of protocols)
        expect(countOf(now[protocol]!)).toBeGreaterThan(countOf(before[protocol]!) + more);
    });
  }

  async function expectAllServed() {
    await goOn();
    const outcomes = await ask("/load/stop");
    console.info(`${expect.getState().currentTestName}: ${JSON.stringify(outcomes)}`);
    expect(outcomes).toEqual(
      Object.fromEntries(protocols.map((protocol) => [protocol, { ok: expect.any(Number) }])),
    );
  }

  await goOn();
  return { goOn, expectAllServed };
}
