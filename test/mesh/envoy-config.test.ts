import { expect, test } from "vitest";
import { checked } from "../check/samples.ts";

const routes = [
  { match: { prefix: "/" }, route: { cluster: "cart", retry_policy: { retry_on: "5xx", num_retries: 4 } } },
];
const manager = { route_config: { virtual_hosts: [{ name: "all", domains: ["*"], routes }] } };
const OLD_TYPE =
  "type.googleapis.com/envoy.config.filter.network.http_connection_manager.v2.HttpConnectionManager";

const routesOf = (filter: object, clusters: object[] = []) =>
  checked(
    JSON.stringify({
      static_resources: { listeners: [{ filter_chains: [{ filters: [filter] }] }], clusters },
    }),
  ).routes;

test.each([
  { name: "http", typed_config: { "@type": OLD_TYPE, ...manager } },
  { name: "envoy.http_connection_manager", config: manager },
])("the routes of an older connection manager are read: $name", (filter) =>
  expect(routesOf(filter)).toMatchObject([{ retries: 4 }]),
);

test("a circuit breaker with room for no retry makes the policy unknown", () => {
  const unknownWith = (max_retries: number) =>
    routesOf({ name: "envoy.http_connection_manager", config: manager }, [
      { name: "cart", circuit_breakers: { thresholds: [{ max_retries }] } },
    ])[0]?.unknown?.map(({ cause }) => cause);
  expect([0, 3].map(unknownWith)).toEqual([["conflict"], undefined]);
});
