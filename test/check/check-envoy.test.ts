import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { packagePath } from "../../src/package.ts";
import { checked, problemsIn } from "./samples.ts";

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

const build = (minor_number: number) => ({ version: { major_number: 1, minor_number } });
const uninstall = ({ inbound, outbound }: any) =>
  [inbound, outbound].forEach(({ http_filters }) => http_filters.shift());
const clusterPolicy = (retry_policy: object) => ({
  typed_extension_protocol_options: { http: { retry_policy } },
});

test("the shipped sidecar is clean, as a file and as a dump", () => {
  expect([...checked(SHIPPED).findings, ...checked(dump()).findings]).toEqual([]);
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
    ["header-prefix", ({ bootstrap }) => (bootstrap.header_prefix = "x-acme")],
    ["no-attempt-count", ({ host }) => delete host.include_request_attempt_count],
    ["labels-not-extracted", ({ bootstrap }) => bootstrap.stats_config.stats_tags.pop()],
    [
      "no-wasm-runtime",
      ({ bootstrap }) => (bootstrap.node.extensions = [{ name: "envoy.wasm.runtime.null" }]),
    ],
    ["no-edge-filter", (parts) => (uninstall(parts), (parts.bootstrap.node.id = "router~10.0.0.1~ingress"))],
    ["ambient", (parts) => (uninstall(parts), (parts.bootstrap.node.id = "waypoint~10.0.0.1~shop"))],
  ])("%s", (rule, change) => expect(problemsIn(dump(change))).toEqual([rule]));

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
