/** The spans that real Envoy writes of a storm give the load that its backend counted. */
import { expect, onTestFinished, test, vi } from "vitest";
import { socketAddress, startEnvoy } from "../../src/drill/envoy/process.ts";
import { send, serve } from "../support/http.ts";
import { assessContent, span } from "./support.ts";

const [ENVOY_RETRIES, APP_RETRIES] = [2, 1];
const [TRACE_ID, APP_SPAN] = ["00000000000000a1", "0000000000000001"];

const typed = (name: string, config = {}) => ({ "@type": `type.googleapis.com/envoy.${name}`, ...config });

const clusterAt = (name: string, port: number) => ({
  name,
  load_assignment: {
    cluster_name: name,
    endpoints: [{ lb_endpoints: [{ endpoint: { address: socketAddress(port) } }] }],
  },
});

function tracedListener(cluster: string, direction: string) {
  const route = { cluster, retry_policy: { retry_on: "5xx", num_retries: ENVOY_RETRIES } };
  const zipkin = {
    collector_cluster: "collector",
    collector_endpoint: "/",
    collector_endpoint_version: "HTTP_JSON",
    shared_span_context: false,
  };
  const manager = typed("extensions.filters.network.http_connection_manager.v3.HttpConnectionManager", {
    stat_prefix: "traced",
    tracing: {
      spawn_upstream_span: direction === "INBOUND",
      provider: { name: "zipkin", typed_config: typed("config.trace.v3.ZipkinConfig", zipkin) },
    },
    route_config: {
      virtual_hosts: [{ name: "all", domains: ["*"], routes: [{ match: { prefix: "/" }, route }] }],
    },
    http_filters: [{ name: "router", typed_config: typed("extensions.filters.http.router.v3.Router") }],
  });
  return {
    name: "traced",
    address: socketAddress(0),
    traffic_direction: direction,
    filter_chains: [{ filters: [{ name: "http", typed_config: manager }] }],
  };
}

test.each([
  [
    "a sidecar",
    "front",
    "sidecar~10.0.0.1~front.shop~shop.svc.local",
    "outbound|80||tax.shop.svc",
    "OUTBOUND",
    2,
  ],
  ["Envoy Gateway", "door.edge", "envoy-edge-door-0badcafe-1", "httproute/shop/tax/rule/0", "INBOUND", 8],
  [
    "a waypoint",
    "waypoint.shop",
    "waypoint~10.0.0.2~w.shop~shop.svc.local",
    "inbound-vip|80|http|tax.shop.svc",
    "INBOUND",
    8,
  ],
])("through %s", async (_, service, id, cluster, direction, spanCount) => {
  const spans = [];
  let received = 0;
  const collector = await serve(async (request, response) => {
    spans.push(...JSON.parse(Buffer.concat(await request.toArray()).toString()));
    response.writeHead(202).end();
  });
  const backend = await serve((_request, response) => {
    received++;
    response.writeHead(503).end();
  });
  const envoy = await startEnvoy(
    {
      node: { id, cluster: service },
      layered_runtime: { layers: [{ name: "eager", static_layer: { "tracing.zipkin.min_flush_spans": 1 } }] },
      static_resources: {
        listeners: [tracedListener(cluster, direction)],
        clusters: [clusterAt(cluster, backend), clusterAt("collector", collector)],
      },
    },
    { workers: 1 },
  );
  onTestFinished(() => envoy.stop());

  const headers = { "x-b3-traceid": TRACE_ID, "x-b3-spanid": APP_SPAN, "x-b3-sampled": "1" };
  for (let tries = 0; tries <= APP_RETRIES; tries++)
    await send(`http://127.0.0.1:${envoy.port("traced")}/rates`, { headers });
  await vi.waitFor(() => expect(spans).toHaveLength(spanCount), { timeout: 60_000 });

  const app = span(APP_SPAN, undefined, "front", "SERVER", { traceId: TRACE_ID });
  const { services, edges } = await assessContent([app, ...spans], { retries: ENVOY_RETRIES });
  const { today } = services.find(({ name }) => name === "tax.shop");
  // The app's call to a gateway is a hop of its own, and gets the stated retries too.
  const ofGatewayHop = edges.length === 2 ? 1 + ENVOY_RETRIES : 1;
  expect([received, today.loadFactor / ofGatewayHop]).toEqual([6, 6]);
  expect(edges.find(({ from }) => from === "front")).toMatchObject({ calls: 1, appRetries: APP_RETRIES });
});
