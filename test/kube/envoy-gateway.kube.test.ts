import { afterAll, beforeAll, expect, test } from "vitest";
import { select, total } from "../../src/metrics/exposition.ts";
import { askAdmin, metricsOf, podsOf } from "./proxies.ts";
import { apply, eventually, fixture, follow, problemsIn, sh } from "./shell.ts";
import { probe, SENT, startLoad, watchForFailure, workload } from "./shop.ts";

const ADMIN_PORT = 19000;
const THROUGH_GATEWAY = { host: "front.envoy-gateway-system", apps: ["catalog"] };

const loadInOutage = async () => (await probe("http", "Fail", THROUGH_GATEWAY)).load[0];
const expectPlainRetries = () => eventually(async () => expect(await loadInOutage()).toBe(3 * SENT));
/** With no sidecar behind the gateway, it is the retry bucket that acts. */
const expectFewRetries = () =>
  eventually(async () => expect([SENT, SENT + 1, SENT + 2]).toContain(await loadInOutage()));

beforeAll(async () => {
  await sh(`helm install envoy-gateway ./gateway-helm -n envoy-gateway-system --create-namespace --timeout 400s \\
              --set config.envoyGateway.extensionApis.enableEnvoyPatchPolicy=true,topologyInjector.enabled=false
            kubectl apply -f '${fixture("envoy-gateway.yaml")}'`);
  await apply(...workload("catalog", {}));
  await follow("gateways", "Stat tags");
  await sh("kubectl wait --for condition=Programmed --timeout 400s gateways.gateway.networking.k8s.io front");
  await sh("kubectl -n envoy-gateway-system rollout status deployment front");
});

afterAll(() =>
  sh(`kubectl delete --ignore-not-found -f '${fixture("envoy-gateway.yaml")}' --wait=false
      kubectl wait --for delete --timeout 300s gatewayclass envoy-gateway
      kubectl delete deployment,service catalog
      helm uninstall envoy-gateway -n envoy-gateway-system`),
);

test.each(["Envoy Gateway", "Without patch policies"])(
  "the steps under %j limit retries, under readable names, until the kill switch",
  async (heading) => {
    watchForFailure();
    await expectPlainRetries();
    const load = await startLoad({ host: THROUGH_GATEWAY.host, protocols: ["http"] });
    await follow("gateways", heading);
    await expectFewRetries();

    const [proxy] = await podsOf("front");
    const metrics = await metricsOf(proxy!, ADMIN_PORT);
    const dependencies = select(metrics, "buckstop_calls_total").map(({ labels }) => labels.dependency);
    expect(new Set(dependencies)).toEqual(new Set(["catalog.shop"]));
    expect(total(metrics, "buckstop_root_errors_total", { endpoint: "GET /fail" })).toBeGreaterThan(0);
    expect(await problemsIn(await askAdmin(proxy!, "config_dump", ADMIN_PORT))).toEqual([]);

    await follow("kill-switch", "Envoy Gateway");
    await expectPlainRetries();
    await load.expectAllServed();
  },
);
