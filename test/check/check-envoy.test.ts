import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { formatReport } from "../../src/check/format.ts";
import { formatEnvoyPieces, renderEnvoy } from "../../src/deploy/render-envoy.ts";
import { packagePath } from "../../src/package.ts";
import { checked, object, problemsIn } from "./samples.ts";

const SHIPPED = readFileSync(packagePath("envoy/envoy.yaml"), "utf8");
const managerOf = (listener: any) => listener.filter_chains[0].filters[0].typed_config;

/** The shipped sidecar as a control plane would deliver it, with its parts at hand to be changed. */
function dump(change: (parts: any) => unknown = () => {}) {
  const { static_resources, ...bootstrap } = parse(SHIPPED);
  const [inbound, outbound] = static_resources.listeners.map(managerOf);
  const table = { name: "80", ...outbound.route_config };
  const extension = outbound.http_filters[0];
  Object.assign(outbound, { route_config: undefined, rds: { route_config_name: "80" } });
  outbound.http_filters[0] = { name: extension.name, config_discovery: { default_config: {} } };
  const listeners = static_resources.listeners.map((listener: object) => ({ active_state: { listener } }));
  const host = table.virtual_hosts[0];
  const parts = {
    bootstrap,
    inbound,
    outbound,
    listeners,
    host,
    extensions: [{ ecds_filter: extension }],
    cluster: static_resources.clusters[1],
  };
  change(parts);
  const sections = [
    { bootstrap },
    { dynamic_active_clusters: [{ cluster: parts.cluster }] },
    { ecds_filters: parts.extensions },
    { dynamic_listeners: listeners },
    { dynamic_route_configs: [{ route_config: table }] },
  ];
  return JSON.stringify({ configs: sections.map((section) => ({ "@type": "dump", ...section })) }, null, 1);
}

const inboundRoute = (manager: any) => manager.route_config.virtual_hosts[0].routes[0];
function configure(manager: any, keys: object) {
  const { configuration } = manager.http_filters[0].typed_config.config;
  configuration.value = JSON.stringify({ ...JSON.parse(configuration.value), ...keys });
}

/** The dump of a proxy without an app, whose one listener has this role. */
const gateway = (id: string, role?: string, change: (parts: any) => unknown = () => {}) =>
  dump((parts) => {
    parts.bootstrap.node.id = id;
    parts.listeners.shift();
    if (role) configure({ http_filters: [parts.extensions[0].ecds_filter] }, { role, preset: "adaptive" });
    else parts.outbound.http_filters.shift();
    change(parts);
  });

const rulesIn = (text: string) => [...new Set(checked(text).findings.map(({ rule }) => rule))];
const build = (minor_number: number) => ({ version: { major_number: 1, minor_number } });
const uninstall = ({ inbound, outbound }: any) =>
  [inbound, outbound].forEach(({ http_filters }) => http_filters.shift());
const clusterPolicy = (retry_policy: object) => ({
  typed_extension_protocol_options: { http: { retry_policy } },
});

test("the shipped sidecar is clean, as a file and as a dump", () => {
  expect([...checked(SHIPPED).findings, ...checked(dump()).findings]).toEqual([]);
});

test("the pieces that render envoy prints are checked before they are in a bootstrap", () => {
  const text = formatEnvoyPieces(renderEnvoy({ config: { mode: "observe" }, modulePath: "buckstop.wasm" }));
  expect(checked(text).findings).toEqual([]);
  expect(problemsIn(text.replace("fail_open: true", "fail_open: false"))).toEqual(["fail-closed"]);
});

test("a service with no outbound listener needs no outbound role", () => {
  expect(checked(dump(({ listeners }) => listeners.pop())).findings).toMatchObject([
    { rule: "missing-role", severity: "info" },
  ]);
});

describe("in a config dump, check finds", () => {
  test.each<[string, (parts: any) => unknown]>([
    ["bad-config", ({ inbound }) => (inbound.http_filters[0].typed_config.config.configuration.value = "{")],
    ["not-installed", uninstall],
    ["missing-role", ({ inbound }) => inbound.http_filters.shift()],
    ["wrong-role", ({ listeners }) => (listeners[0].active_state.listener.traffic_direction = "OUTBOUND")],
    ["duplicate-role", ({ inbound }) => inbound.http_filters.unshift(inbound.http_filters[0])],
    ["vm-id-mismatch", ({ inbound }) => delete inbound.http_filters[0].typed_config.config.vm_config.vm_id],
    ["fail-closed", ({ extensions }) => delete extensions[0].ecds_filter.typed_config.config.fail_open],
    ["no-default-config", ({ outbound }) => (outbound.http_filters[0].config_discovery = {})],
    [
      "listener-rejected",
      ({ listeners }) => (listeners[0].error_state = { details: "Unable to create Wasm plugin" }),
    ],
    [
      "retry-on-ratelimited",
      ({ host }) => (host.routes[0].route.retry_policy.retry_on += ",envoy-ratelimited"),
    ],
    [
      "retry-on-ratelimited",
      ({ cluster }) => Object.assign(cluster, clusterPolicy({ retry_on: "envoy-ratelimited" })),
    ],
    ["hedging", ({ host }) => (host.hedge_policy = { hedge_on_per_try_timeout: true })],
    [
      "budget-interval",
      ({ cluster }) =>
        (cluster.circuit_breakers = { thresholds: [{ retry_budget: { budget_interval: "10s" } }] }),
    ],
    ["inbound-retries", ({ inbound }) => (inboundRoute(inbound).route.retry_policy = { retry_on: "5xx" })],
    ["mixed-configs", ({ inbound }) => configure(inbound, { mode: "off" })],
    ["mixed-configs", ({ inbound }) => configure(inbound, { preset: "uber" })],
    [
      "listener-not-covered",
      ({ listeners }) => {
        const copy = structuredClone(listeners[1]);
        managerOf(copy.active_state.listener).http_filters.shift();
        listeners.push(copy);
      },
    ],
    ["listener-not-covered", ({ outbound }) => (outbound.http_filters[0].disabled = true)],
    ["header-prefix", ({ bootstrap }) => (bootstrap.header_prefix = "x-acme")],
    ["no-attempt-count", ({ host }) => delete host.include_request_attempt_count],
    ["labels-not-extracted", ({ bootstrap }) => bootstrap.stats_config.stats_tags.pop()],
    [
      "no-wasm-runtime",
      ({ bootstrap }) => (bootstrap.node.extensions = [{ name: "envoy.wasm.runtime.null" }]),
    ],
    ["no-edge-filter", (parts) => (uninstall(parts), (parts.bootstrap.node.id = "router~10.0.0.1~ingress"))],
    ["ambient", (parts) => (uninstall(parts), (parts.bootstrap.node.id = "waypoint~10.0.0.1~shop"))],
  ])("%s", (rule, change) => expect(rulesIn(dump(change))).toEqual([rule]));

  test("a filter whose config never arrived", () => {
    expect(problemsIn(dump(({ extensions }) => extensions.pop()))).toContain("filter-not-loaded");
  });

  test("the live-install crash, which matters only until the filter runs", () => {
    const severity = (minor: number, installed: boolean) => {
      const text = dump((parts) => {
        parts.bootstrap.node.user_agent_build_version = build(minor);
        if (!installed) uninstall(parts);
      });
      return checked(text).findings.find(({ rule }) => rule === "live-install-crash")?.severity;
    };
    expect([severity(36, false), severity(37, false), severity(37, true), severity(39, false)]).toEqual([
      "warning",
      "warning",
      "info",
      undefined,
    ]);
  });
});

test("a route's policy is its cluster's, else its own, else its virtual host's", () => {
  const policyOf = (change: (parts: any) => unknown) => checked(dump(change)).routes.at(-1);
  const shared = {
    retry_on: "reset,retriable-status-codes",
    retriable_status_codes: [503],
    per_try_timeout: "1s",
  };
  expect(policyOf(({ host }) => (host.retry_policy = shared))).toMatchObject({
    from: "route",
    retryOn: ["5xx"],
  });
  expect(
    policyOf(({ host }) => {
      host.retry_policy = shared;
      delete host.routes[0].route.retry_policy;
    }),
  ).toMatchObject({
    from: "virtual host",
    retries: 1,
    retryOn: ["reset", "503"],
    perTryTimeout: "1s",
    multipliesOn: ["http"],
  });
  expect(
    policyOf(({ cluster }) =>
      Object.assign(cluster, clusterPolicy({ retry_on: "unavailable", num_retries: 4 })),
    ),
  ).toMatchObject({
    from: "cluster",
    retries: 4,
    multipliesOn: ["grpc"],
  });
});

test.each([
  ["router~10.0.0.1~ingress-7f.shop~shop.svc", "edge", []],
  ["router~10.0.0.1~ingress-7f.shop~shop.svc", "relay", ["no-edge-filter"]],
  ["router~10.0.0.1~partners-7f.istio-ingress~istio-ingress.svc", "relay", []],
  ["router~10.0.0.1~istio-egressgateway-7f.shop~shop.svc", "edge", ["wrong-role"]],
  ["router~10.0.0.1~istio-egressgateway-7f.shop~shop.svc", "relay", []],
  ["router~10.0.0.1~istio-egressgateway-7f.shop~shop.svc", undefined, []],
  ["waypoint~10.0.0.1~waypoint-7f.shop~shop.svc", "relay", []],
  ["waypoint~10.0.0.1~waypoint-7f.shop~shop.svc", "edge", ["ambient", "wrong-role"]],
  ["sidecar~10.0.0.1~cart-7f.shop~shop.svc", "relay", ["wrong-role"]],
  ["middle", "relay", []],
])("%s with the role %s: %j", (id, role, expected) =>
  expect(problemsIn(gateway(id, role))).toEqual(expected),
);

test("a waypoint's listeners are marked inbound, and may retry", () => {
  const inward = ({ listeners }: any) => (listeners[0].active_state.listener.traffic_direction = "INBOUND");
  expect(problemsIn(gateway("waypoint~10.0.0.1~w", "relay", inward))).toEqual([]);
});

describe("a proxy of Envoy Gateway", () => {
  const proxy = (role?: string) =>
    gateway("envoy-shop-front-1a2b", role, ({ listeners, host, outbound }) => {
      const own = structuredClone(listeners[0]);
      own.active_state.listener.name = "envoy-gateway-proxy-ready-0.0.0.0-19003";
      managerOf(own.active_state.listener).http_filters = [];
      listeners.push(own);
      delete host.include_request_attempt_count;
      // As an EnvoyExtensionPolicy loads it: off by default, and on for each route.
      const [filter] = outbound.http_filters;
      filter.disabled = true;
      host.routes[0].typed_per_filter_config = { [filter.name]: { config: {} } };
    });

  test("is clean with the edge role", () => expect(problemsIn(proxy("edge"))).toEqual([]));
  test("is a gateway without it", () => expect(problemsIn(proxy())).toEqual(["no-edge-filter"]));
});

describe("an inbound route that matches on baggage", () => {
  const matching = (header: object, keys: object = { sendToken: true }) =>
    dump(({ inbound }) => {
      inboundRoute(inbound).match.headers = [{ name: "baggage", ...header }];
      configure(inbound, keys);
    });

  test.each([
    {},
    { present_match: false },
    { string_match: { contains: "tenant=a" } },
    { string_match: { suffix: "tenant=a" } },
    { safe_regex_match: { regex: ".+" } },
    { string_match: { exact: "tenant=a" }, invert_match: true },
  ])("by %j is told to send no token", (header) => {
    expect(checked(matching(header)).findings).toMatchObject([
      { rule: "baggage-route", severity: "warning", fix: expect.stringContaining('"sendToken": false') },
    ]);
  });

  test("is safe by an exact value, or without the token", () => {
    expect(problemsIn(matching({ string_match: { exact: "tenant=a" } }))).toEqual([]);
    expect(problemsIn(matching({ present_match: true }, {}))).toEqual([]);
  });
});

test("a fault on fifty listeners is reported once, and so is their filter", () => {
  const { findings, filters } = checked(
    dump(({ outbound, listeners }) => {
      outbound.http_filters[0].config_discovery = {};
      listeners.push(...Array(49).fill(listeners[1]));
    }),
  );
  expect(findings).toMatchObject([{ rule: "no-default-config", count: 50 }]);
  expect(filters).toMatchObject([{ role: "inbound" }, { role: "outbound", runsOn: "50 listeners" }]);
});

test.each([
  ["Struct", (text: string) => JSON.parse(text)],
  ["BytesValue", (text: string) => Buffer.from(text).toString("base64")],
])("a config may be a %s", (type, encode) => {
  const text = dump(({ inbound }) => {
    const { config } = inbound.http_filters[0].typed_config;
    config.configuration = {
      "@type": `type.googleapis.com/google.protobuf.${type}`,
      value: encode(config.configuration.value),
    };
  });
  expect(checked(text).findings).toEqual([]);
});

test("a bootstrap in a ConfigMap is checked, if it names the filter", () => {
  const holding = (text: string) => object("ConfigMap", "proxy", { data: { "envoy.yaml": text } });
  expect(problemsIn(holding(SHIPPED.replace("fail_open: true", "fail_open: false")))).toEqual([
    "fail-closed",
  ]);
  expect(checked(holding("static_resources: {}")).passedOver).toMatchObject([{ what: "ConfigMap" }]);
});

describe("what comes by discovery is not taken for absent:", () => {
  const bootstrap = (change: (config: any) => unknown) => {
    const config = parse(SHIPPED);
    change(config);
    return JSON.stringify(config);
  };
  const outboundOf = (config: any) => managerOf(config.static_resources.listeners[1]);
  const LDS = { dynamic_resources: { lds_config: { ads: {} } } };

  test.each([
    ["all listeners", "warning", JSON.stringify(LDS)],
    [
      "listeners that a dump leaves out",
      "warning",
      JSON.stringify({ configs: [{ "@type": "dump", bootstrap: LDS }] }),
    ],
    [
      "the outbound listeners",
      "info",
      bootstrap((config) => Object.assign(config, LDS).static_resources.listeners.pop()),
    ],
    [
      "a filter",
      "info",
      bootstrap((config) => (outboundOf(config).http_filters[0] = { name: "x", config_discovery: {} })),
    ],
  ])("%s", (_, severity, text) => {
    expect(checked(text).findings).toMatchObject([
      { rule: "listeners-not-seen", severity, fix: expect.stringContaining("config_dump") },
    ]);
  });

  test("routes", () => {
    const text = bootstrap((config) =>
      Object.assign(outboundOf(config), { route_config: undefined, rds: {} }),
    );
    expect(formatReport(checked(text))).toMatch(
      /Not seen: routes that come by discovery[^]*No findings in what was read/,
    );
  });
});

describe("routes are read without the rest of an Envoy's config:", () => {
  const table = {
    name: "8080",
    virtualHosts: [
      {
        name: "cart",
        routes: [
          {
            match: { prefix: "/" },
            route: { cluster: "cart", retryPolicy: { retryOn: "5xx", numRetries: 4 } },
          },
        ],
      },
    ],
  };
  const listener = structuredClone(parse(SHIPPED).static_resources.listeners[1]);
  managerOf(listener).route_config = table;

  test.each([
    ["istioctl proxy-config routes", [table]],
    ["istioctl proxy-config listeners", [listener]],
    ["a file for RDS", { resources: [table] }],
    ["a file for LDS", { resources: [listener] }],
    ["a dump of one resource", { configs: [{ "@type": "dump", route_config: table }] }],
  ])("%s", (_, document) => {
    expect(checked(JSON.stringify(document))).toMatchObject({
      routes: [{ retries: 4, multipliesOn: ["http"] }],
      notSeen: expect.arrayContaining([expect.stringContaining("the rest of this Envoy's config")]),
    });
  });
});

test("a filter that names a retry header leaves the routes behind it unknown", () => {
  const script = { name: "lua", typed_config: { inline_code: 'headers:add("x-envoy-max-retries", "9")' } };
  const report = checked(dump(({ outbound }) => outbound.http_filters.unshift(script)));
  expect(report.routes.map(({ unknown }) => unknown?.[0]?.what)).toEqual([undefined, "the filter lua"]);
  expect(formatReport(report)).toContain("Passed over retries of the filter lua");
});

test("envoy-ratelimited is found in a header that a route adds", () => {
  const request_headers_to_add = [{ header: { key: "x-envoy-retry-on", value: "reset,envoy-ratelimited" } }];
  const route = [{ destination: { host: "cart" } }];
  const headers = { request: { add: { "x-envoy-retry-on": "envoy-ratelimited" } } };
  const texts = [
    dump(({ host }) => Object.assign(host, { request_headers_to_add })),
    object("VirtualService", "cart", { spec: { hosts: ["cart"], http: [{ route, headers }] } }),
  ];
  for (const text of texts) expect(rulesIn(text)).toContain("retry-on-ratelimited");
});
