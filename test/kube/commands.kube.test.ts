/** What the commands make of real pods. */
import { expect, onTestFinished, test } from "vitest";
import { parseExposition, total } from "../../src/metrics/exposition.ts";
import { modulePath, VERSION } from "../../src/package.ts";
import { askAdmin, expectFilters, metricsOf, podsOf } from "./proxies.ts";
import { attempt, eventually, follow, json, printed, problemsIn, sh } from "./shell.ts";
import {
  changePods,
  everywhere,
  expectNoStorm,
  GATEWAY,
  IMAGE,
  probe,
  PROTOCOLS,
  PROXIES,
  resetShop,
  restartPods,
  scrape,
  SENT,
  SERVICES,
  STORM,
} from "./shop.ts";

const OWN_TAGS = "sidecar.istio.io/extraStatTags";

/** One probe of each protocol while ledger fails, between two scrapes. Resolves to what each app received. */
async function recordOutage() {
  const counted = (file: string) =>
    sh(`cat ${file}`).then((text) => total(parseExposition(text), "buckstop_requests_total"));
  await scrape("before.txt");
  const [http, grpc] = [await probe("http", "Fail"), await probe("grpc", "Fail")];
  await scrape("after.txt");
  const received = http.load.map((load, hop) => load + grpc.load[hop]!);
  // Fewer, if a connection from before the install was used.
  expect((await counted("after.txt")) - (await counted("before.txt"))).toBe(
    received.reduce((sum, load) => sum + load, 2 * SENT),
  );
  return received;
}

async function reportsOnOutage() {
  const received = await eventually(recordOutage);
  const { workloads } = await json("buckstop status --json after.txt --since before.txt");
  return {
    received,
    status: Object.fromEntries(workloads.map((row: any) => [row.workload, row])),
    blame: await json("buckstop blame --json --retries 2 after.txt --since before.txt"),
  };
}

/** Warnings and deprecations, but for the one that every EnvoyFilter gets. */
async function analyzerWarnings() {
  const { stdout } = await attempt("istioctl analyze --all-namespaces --output json");
  return JSON.parse(stdout)
    .filter(({ level, code }: any) => level !== "Info" || code === "IST0135")
    .filter(
      ({ message }: any) =>
        !/^Schema validation warning: EnvoyFilter exposes internal implementation[^\n]*$/.test(message),
    )
    .map(({ code, origin, message }: any) => `${code} ${origin} ${message}`);
}

const rootsOf = (layers: number) =>
  expect.arrayContaining(
    [/^GET \/fail$/, /shop\.Orders\/Fail$/].map((endpoint) =>
      expect.objectContaining({
        gateway: GATEWAY,
        endpoint: expect.stringMatching(endpoint),
        errors: SENT,
        hops: 3,
        layers,
      }),
    ),
  );

test("in observe, status counts what the apps count, and blame finds the owner and the storm", async () => {
  await resetShop();
  await sh("buckstop render istio --preset ownership | kubectl apply -f -");
  await expectFilters(everywhere("observe"));
  const { received, status, blame } = await reportsOnOutage();

  expect(received).toEqual(STORM.map((load) => 2 * load));
  const sidecar = { pods: 1, versions: [VERSION], modes: ["observe"], roles: ["inbound", "outbound"] };
  expect(status).toMatchObject({
    [GATEWAY]: { roles: ["edge"], requests: 2 * SENT, retries: 4 * SENT },
    cart: { ...sidecar, requests: received[0], calls: received[0], linked: 1 },
    stock: { ...sidecar, requests: received[1], calls: received[1], linked: 1 },
    ledger: { ...sidecar, requests: received[2], calls: 0 },
  });
  expect(blame).toMatchObject({
    prevented: 0,
    preventable: 2 * SENT * (27 - 3),
    owners: [{ owner: "ledger", claimed: received[2], roots: rootsOf(3) }],
  });
});

test("in enforce, blame shows the storm gone, and check and Istio's analyzer find nothing", async () => {
  await resetShop();
  await follow("install", "Upgrade");
  await expectFilters(everywhere("enforce"));
  await expectNoStorm();
  // Less, if a connection to the gateway's observing listener was used.
  const { received, status, blame } = await eventually(async () => {
    const reports = await reportsOnOutage();
    expect(reports.blame.prevented).toBeGreaterThanOrEqual(2 * SENT * (27 - 3));
    return reports;
  });

  expect(SERVICES.map((app) => status[app].requests)).toEqual(received);
  expect(blame.owners).toMatchObject([{ owner: "ledger", claimed: received[2] }]);
  expect(Math.max(...blame.owners[0].roots.map(({ layers }: any) => layers))).toBeLessThanOrEqual(1);
  expect(blame.prevented).toBeLessThanOrEqual(2 * SENT * 27 - received[2]!);

  for (const pod of await podsOf(...PROXIES))
    expect(await problemsIn(await askAdmin(pod, "config_dump")), pod.name).toEqual([]);
  expect(
    await problemsIn(
      await sh("kubectl get istio-io,deployments,services,configmaps --all-namespaces -o yaml"),
    ),
  ).toEqual([]);
  expect(await analyzerWarnings()).toEqual([]);
});

async function tagsOfCart() {
  const [cart] = await podsOf("cart");
  const { configs } = JSON.parse(await askAdmin(cart!, "config_dump?mask=bootstrap.stats_config"));
  return configs[0].bootstrap.stats_config.stats_tags.map(({ tag_name }: any) => tag_name);
}

test("the stat tags label our metrics, and keep the mesh's own and a pod's own", async () => {
  await resetShop();
  await follow("install", "Install");
  onTestFinished(async () => void (await changePods("cart", { annotations: { [OWN_TAGS]: null } })));
  await changePods("cart", { annotations: { [OWN_TAGS]: "basket" } });
  expect(await tagsOfCart()).toEqual(expect.arrayContaining(["tenant", "basket", "dependency"]));

  await follow("istio", "Stat tags for one workload");
  const [cart] = await podsOf("cart");
  expect(cart!.annotations[OWN_TAGS]!.split(",")).toEqual(expect.arrayContaining(["basket", "dependency"]));
  // As that section warns. It also shows that the analyzer can object.
  expect(await analyzerWarnings()).toContainEqual(expect.stringMatching(/^IST0135 .*cart/));

  await expectFilters(everywhere("observe"));
  await probe("http", "Fail");
  const metrics = await metricsOf(cart!);
  const labels = { workload: "cart", dependency: "stock.shop.svc.cluster.local", outcome: "failure" };
  expect(total(metrics, "buckstop_calls_total", labels)).toBeGreaterThan(0);
  expect(metrics.filter(({ name }) => name.includes("__"))).toEqual([]);
});

test("after a failed download, requests are served, status names the pod, and the documented step retries", async () => {
  await resetShop();
  const late = `${IMAGE.split(":")[0]}-late:${Date.now()}`;
  // A module that no proxy has in its cache.
  await sh(`{ cat '${modulePath()}'; printf '\\0\\016\\015%s' ${late.slice(-13)}; } > late.wasm; rm -rf late-image
            buckstop render istio --mode enforce --api wasmplugin --module late.wasm --image ${late} | kubectl apply -f -`);
  // A new pod, which has never run the filter.
  await restartPods("cart");
  const notLoaded = ["buckstop-inbound not loaded", "buckstop-outbound not loaded"];
  await expectFilters({ cart: notLoaded });
  for (const protocol of PROTOCOLS) expect((await probe(protocol, "Work")).served).toBe(SENT);

  const [find, retry] = printed("install", "A failed download");
  const [cart] = await podsOf("cart");
  // As in a rollout, the first pod is gone by the time that it is asked.
  const { code, stdout, stderr } = await attempt(find!.replace("for pod in", "$& pod/cart-gone"));
  expect(code).toBeGreaterThan(0);
  expect(stdout + stderr).toContain("pod/cart-gone: no stats");
  expect(stdout + stderr).toContain(cart!.name);
  expect(stdout + stderr).toContain("kubectl annotate");
  expect(await problemsIn(await askAdmin(cart!, "config_dump"))).toContainEqual(
    expect.stringContaining("filter-not-loaded"),
  );

  await sh(`buckstop image --module late.wasm late-image; crane push late-image ${late}`);
  await expectFilters({ cart: notLoaded });
  await sh(retry!);
  await expectFilters(everywhere("enforce"));
  await expectNoStorm();
});
