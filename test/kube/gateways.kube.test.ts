/** Istio's other proxies. The ingress gateway is in every test's path. */
import { expect, onTestFinished, test } from "vitest";
import { select } from "../../src/metrics/exposition.ts";
import { VERSION } from "../../src/package.ts";
import { installControlPlane, installGateway } from "./istio.ts";
import { askAdmin, expectFilters, metricsOf, pods, podsOf } from "./proxies.ts";
import { eventually, fixture, follow, json, printed, problemsIn, sh } from "./shell.ts";
import { applyRoutes, everywhere, expectNoStorm, probe, PROTOCOLS, resetShop, SENT } from "./shop.ts";

const INTERNAL = "istio-egressgateway";

async function applyForThisTest(name: string) {
  onTestFinished(async () => void (await sh(`kubectl delete --ignore-not-found -f '${fixture(name)}'`)));
  await sh(`kubectl apply -f '${fixture(name)}'`);
}

test("an internal gateway passes the marks on as a relay, and hides them in the role of an ingress", async () => {
  await resetShop();
  onTestFinished(async () => {
    await applyRoutes();
    await sh(`helm uninstall ${INTERNAL} -n istio-system --ignore-not-found`);
  });
  await installGateway(INTERNAL, "--set labels.buckstop=edge");
  await applyForThisTest("relay.yaml");

  await sh("buckstop render istio --mode enforce --preset ownership | kubectl apply -f -");
  await expectFilters({ ...everywhere("enforce"), [INTERNAL]: [`buckstop-edge enforce ${VERSION}`] });
  for (const protocol of PROTOCOLS)
    await eventually(async () =>
      expect((await probe(protocol, "Fail")).load).toEqual([SENT, 3 * SENT, 9 * SENT]),
    );

  await follow("gateways", "Internal and egress gateways");
  await expectFilters({ ...everywhere("enforce"), [INTERNAL]: [`buckstop-relay enforce ${VERSION}`] });
  for (const protocol of PROTOCOLS)
    await eventually(async () => expect((await probe(protocol, "Work")).served).toBe(SENT));
  await expectNoStorm();
  const [relay] = await podsOf(INTERNAL);
  expect(await problemsIn(await askAdmin(relay!, "config_dump"))).toEqual([]);
});

test("a labelled Gateway of the Gateway API names endpoints by path, and its Service keeps its annotations", async () => {
  await resetShop();
  await follow("install", "Upgrade");
  await applyForThisTest("gateway-api.yaml");
  await follow("gateways", "Gateway API");

  const endpoints = await eventually(async () => {
    const [gateway] = await pods("gateway.networking.k8s.io/gateway-name=front,buckstop=edge");
    expect((await probe("http", "Fail", { host: "front-istio" })).load[0]).toBe(SENT);
    const errors = select(await metricsOf(gateway!), "buckstop_root_errors_total", { owner: "ledger" });
    expect(errors).not.toEqual([]);
    return new Set(errors.map(({ labels }) => labels.endpoint));
  });
  expect(endpoints).toEqual(new Set(["GET /fail"]));
  const { metadata } = await json("kubectl get service front-istio -o json");
  expect(metadata.annotations).toMatchObject({ "example.com/load-balancer": "internal" });
});

// Stock Envoy refuses a waypoint's listeners, so no request passes. But it connects, and istiod shows what it sent.
test("istiod puts the filter into a waypoint's listener, under both APIs", async () => {
  await resetShop();
  // A control plane of its own, since ambient would give the shop's sidecars filters that stock Envoy lacks.
  onTestFinished(
    async () => void (await sh("helm uninstall istiod-ambient -n istio-system --ignore-not-found")),
  );
  await installControlPlane("ambient", "--set-string env.PILOT_ENABLE_AMBIENT=true");
  await applyForThisTest("waypoint.yaml");

  async function sentToWaypoint() {
    const [[waypoint], [istiod]] = await Promise.all([
      pods("gateway.networking.k8s.io/gateway-name=waypoint"),
      pods("app=istiod,istio.io/rev=ambient"),
    ]);
    const { configs } = JSON.parse(
      await askAdmin(istiod!, `debug/config_dump?proxyID=${waypoint!.name}.shop`, 8080),
    );
    const listeners = configs.flatMap(
      ({ dynamic_listeners, dynamicListeners }: any) => dynamic_listeners ?? dynamicListeners ?? [],
    );
    return JSON.stringify(listeners);
  }

  for (const api of ["wasmplugin", "trafficextension"]) {
    await eventually(async () => {
      const listeners = await sentToWaypoint();
      expect(listeners).toContain("reviews.shop");
      expect(listeners).not.toContain("buckstop");
    });
    await sh(printed("gateways", "Waypoints").join("").replace("wasmplugin", api));
    await eventually(async () => {
      const listeners = await sentToWaypoint();
      expect(new Set(listeners.match(/buckstop-[\w-]+/g))).toEqual(new Set(["buckstop-waypoint-waypoint"]));
    });
    await follow("kill-switch", "Switch it off");
  }
});
