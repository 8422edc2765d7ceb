/** Random tables of routes. Each route writes its name on the messages that take it. */
import fc from "fast-check";
import type { Role } from "../../../src/filter/envoy-filter.ts";
import { POLICY } from "../envoy-bootstrap.ts";
import { SEED } from "../robustness/property.ts";

/** A request picks one of the tables by this header. With none, it takes the usual routes. */
export const TABLE = "x-test-table";
export const TABLES = 12;
export const ROUTE = "x-test-route";

const onBaggage = (string_match: object) => ({ name: "baggage", string_match });

const MATCHERS = [
  onBaggage({ exact: "env=preview" }),
  onBaggage({ exact: "env=preview,user=7" }),
  onBaggage({ prefix: "env=" }),
  onBaggage({ suffix: "user=7" }),
  onBaggage({ contains: "preview" }),
  onBaggage({ safe_regex: { regex: "(.*,)?env=[a-z]+" } }),
  { name: "traceparent", present_match: true },
  { name: "x-tenant", string_match: { exact: "blue" } },
  { name: ":method", string_match: { exact: "POST" } },
];

/** The token alone satisfies these, so an inbound route must not use them under `sendToken`. */
const MATCHERS_OF_ANY_BAGGAGE = [
  { name: "baggage", present_match: true },
  { name: "baggage", present_match: false },
  { ...onBaggage({ exact: "env=preview" }), invert_match: true },
];

function actionsOf(listener: Role): object[] {
  const retry_policy = { retry_on: "5xx", num_retries: 2, retry_back_off: { base_interval: "0.001s" } };
  const forward =
    listener === "inbound"
      ? [{ route: { cluster: "app", timeout: "0s" } }]
      : [{ route: { cluster: "dependency-1", timeout: "0s", retry_policy } }];
  return [
    ...forward,
    ...forward,
    ...forward,
    { direct_response: { status: 403 } },
    { redirect: { path_redirect: "/moved" } },
  ];
}

/** Every condition that `retry_on` takes, and those that a rate limiter's header overrules, together with it. */
export const RETRY_ON = [
  ...["5xx", "gateway-error", "reset", "reset-before-request", "connect-failure", "envoy-ratelimited"],
  ...["retriable-4xx", "refused-stream", "retriable-status-codes", "retriable-headers"],
  ...["http3-post-connect-failure", "cancelled", "deadline-exceeded", "internal", "resource-exhausted"],
  ...["unavailable", "envoy-ratelimited,gateway-error", "envoy-ratelimited,unavailable"],
];

/** A call picks one by the header `POLICY`. */
export const RETRY_ON_ROUTES = RETRY_ON.map((retry_on) => ({
  match: { prefix: "/", headers: [{ name: POLICY, string_match: { exact: retry_on } }] },
  route: {
    cluster_header: ":authority",
    timeout: "0s",
    retry_policy: {
      retry_on,
      num_retries: 3,
      retry_back_off: { base_interval: "0.001s" },
      retriable_status_codes: [429],
      retriable_headers: [{ name: "retry-after", present_match: true }],
    },
  },
}));

export function randomRoutes(listener: Role): object[] {
  const route = fc.record({
    prefix: fc.constantFrom("/", "/", "/orders"),
    matcher: fc.constantFrom<object>(...MATCHERS, ...(listener === "inbound" ? [] : MATCHERS_OF_ANY_BAGGAGE)),
    action: fc.constantFrom(...actionsOf(listener)),
    isNamed: fc.boolean(),
  });
  const tables = fc.sample(fc.array(route, { minLength: 1, maxLength: 4 }), { seed: SEED, numRuns: TABLES });
  return tables.flatMap((routes, table) =>
    routes.map(({ prefix, matcher, action, isNamed }, index) => {
      const name = `${listener}-${table}-${index}`;
      const tag = [{ header: { key: ROUTE, value: name } }];
      return {
        name: isNamed ? name : "",
        match: { prefix, headers: [{ name: TABLE, string_match: { exact: String(table) } }, matcher] },
        ...action,
        request_headers_to_add: tag,
        response_headers_to_add: tag,
      };
    }),
  );
}
