/** Random requests, apps, answers and faults. */
import fc from "fast-check";
import type { Role } from "../../../src/filter/envoy-filter.ts";
import { CLUSTER, HOSTLESS, POLICY, REFUSING } from "../envoy-bootstrap.ts";
import { ABORT, CLAIMED_CLUSTER, FORBIDDEN } from "../later-filters.ts";
import { CLAIM, ORIGIN, RETRIED, traceparent, UNCLAIMED, VETO } from "../sidecar.ts";
import type { Fields } from "../wire.ts";
import { RETRY_ON, TABLE, TABLES } from "./routes.ts";

export const EXTERNAL = "PassthroughCluster";
/** The value of a mark that the case itself puts on a request. */
export const FORGED = "forged";

export interface Outcome {
  /** `reset` breaks the stream before any answer. */
  status: number | "reset";
  /** For a gRPC request, in place of the status. */
  grpc: { code: number; messages: number | undefined };
  headers: Fields;
}

export interface Sent {
  kind: "HTTP/1.1" | "HTTP/2" | "gRPC";
  method: string;
  path: string;
  headers: Fields;
}

export interface Call extends Sent {
  /** What each attempt gets, the last one repeating. With none, the callee hangs. */
  outcomes: Outcome[];
  /** Its first attempt succeeds only after a hedge has failed. */
  isHedged?: boolean;
}

export interface Request extends Sent {
  /** Which of its request's headers the app puts on its calls. */
  forwards: "everything" | "baggage" | "traceparent" | "nothing";
  calls: Call[];
  /** Whether the app makes its last call twice. */
  repeats: boolean;
  /** Whether the app copies its last call's response headers into its own. */
  copies: boolean;
  outcome: Outcome;
}

type Exchange = { listener: "inbound"; request: Request } | { listener: Role; call: Call };

/** In a sealed case, each sender signs its baggage in a scheme of its own, and each receiver checks that. */
export type Case = Exchange & { isSealed: boolean };

type Value = fc.Arbitrary<string | string[] | undefined>;

const oneIn = (odds: number, ...values: (string | string[])[]): Value =>
  fc.oneof(
    { weight: odds - 1, arbitrary: fc.constant(undefined) },
    { weight: 1, arbitrary: fc.constantFrom(...values) },
  );

const withoutAbsent = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));

const headersOf = (values: Record<string, Value>) => fc.record(values).map(withoutAbsent);

const BAGGAGE = [
  "env=preview",
  "env=preview,user=7",
  ["env=preview", "user=7"],
  "a=1 , env=test;p",
  "user=7,,",
  "",
];
const FOREIGN_TOKEN = `buckstop=${FORGED}`;

/** Around the test callee's limit, and Envoy's. */
const padding = fc.oneof(
  { weight: 10, arbitrary: fc.constant(undefined) },
  { weight: 2, arbitrary: fc.integer({ min: 7500, max: 8200 }).map((size) => "x".repeat(size)) },
  { weight: 1, arbitrary: fc.constantFrom(56_000, 62_000).map((size) => "x".repeat(size)) },
);

const table = fc.nat(TABLES - 1).map((index) => ({ [TABLE]: String(index) }));
const baggage = fc.constantFrom(...BAGGAGE).map((value) => ({ baggage: value }));
/** A token from outside is dropped, which a route that matches baggage would rightly notice. */
const foreignToken = fc
  .constantFrom(FOREIGN_TOKEN, `a=1,${FOREIGN_TOKEN}`)
  .map((value) => ({ baggage: value }));

const merge = (...parts: fc.Arbitrary<Fields>[]) =>
  fc.tuple(...parts).map((all): Fields => Object.assign({}, ...all));
const nothing = fc.constant({});

const context = headersOf({
  traceparent: oneIn(2, traceparent(1), traceparent(2), "garbage"),
  "x-request-id": oneIn(3, "first", "second"),
  "x-tenant": oneIn(3, "blue", "green"),
  "x-envoy-attempt-count": oneIn(5, "1", "2"),
  "x-stainless-retry-count": oneIn(5, "0", "1"),
  [RETRIED]: oneIn(8, FORGED),
  "buckstop-lift": oneIn(8, FORGED),
  "buckstop-enforce": oneIn(8, FORGED),
  "buckstop-caller": oneIn(8, FORGED),
  "x-forwarded-for": oneIn(8, "192.0.2.1"),
  [ABORT]: oneIn(25, "429", "503"),
  [FORBIDDEN]: oneIn(40, "1"),
  "signature-input": oneIn(15, 'sig=("baggage")'),
  cookie: padding,
});

export const advice = headersOf({
  "retry-after": oneIn(8, "1"),
  "retry-after-ms": oneIn(12, "20"),
  "x-should-retry": oneIn(6, "true", "false"),
  "grpc-retry-pushback-ms": oneIn(10, "-1", "50"),
  "x-envoy-overloaded": oneIn(12, "true"),
  "set-cookie": oneIn(6, ["a=1", "b=2"]),
  [VETO]: oneIn(12, "true"),
});

/** As callees in either mode send them, and as nobody should. */
const marks = fc.constantFrom<Fields>(
  {},
  {},
  UNCLAIMED.headers!,
  { [ORIGIN]: 'owner="disk", reason=passed, hops=1, layers=1, firm' },
  { [CLAIM]: "true", [ORIGIN]: 'owner="disk", reason=own, hops=0, layers=0' },
  { [CLAIM]: "false", "buckstop-absorbed": "true" },
  { [CLAIM]: "perhaps", [ORIGIN]: "garbage" },
);

export const outcomeWith = (headers: fc.Arbitrary<Fields>): fc.Arbitrary<Outcome> =>
  fc.record({
    status: fc.constantFrom(200, 200, 204, 302, 404, 408, 409, 429, 500, 503, 503, 504, "reset" as const),
    grpc: fc.record({
      code: fc.constantFrom(0, 0, 1, 4, 5, 8, 13, 14),
      messages: fc.constantFrom(undefined, 2),
    }),
    headers,
  });
const outcome = outcomeWith(merge(advice, marks));

export const sent = {
  kind: fc.constantFrom("HTTP/1.1" as const, "HTTP/2" as const, "gRPC" as const),
  method: fc.constantFrom("GET", "POST", "HEAD", "DELETE"),
  path: fc.constantFrom("/", "/orders/7?page=2", "/orders", "/users/alice", "/shop.Cart/Add"),
};

const destination = headersOf({
  [CLUSTER]: oneIn(3, EXTERNAL, "dependency-2", REFUSING, HOSTLESS),
  [CLAIMED_CLUSTER]: oneIn(8, EXTERNAL, "dependency-3"),
  [POLICY]: fc.oneof(oneIn(2, "none", "eager", "istio"), oneIn(2, ...RETRY_ON)),
});

function callWith(routing: fc.Arbitrary<Fields>): fc.Arbitrary<Call> {
  const answered = fc.record({
    ...sent,
    headers: merge(context, destination, routing),
    outcomes: fc.array(outcome, { minLength: 1, maxLength: 2 }),
  });
  const hanging = fc.record({
    ...sent,
    headers: fc.constant({ [POLICY]: "impatient", [TABLE]: "none" }),
    outcomes: fc.constant([]),
  });
  const hedged = fc.record({
    ...sent,
    headers: fc.constant({ [POLICY]: "hedged", [TABLE]: "none", cookie: undefined }),
    outcomes: fc.constant([]),
    isHedged: fc.constant(true),
  });
  return fc.oneof({ weight: 30, arbitrary: answered }, hanging, hedged);
}

function requestWith(
  routing: fc.Arbitrary<Fields>,
  routingOfCalls: fc.Arbitrary<Fields>,
): fc.Arbitrary<Exchange> {
  const request = fc.record({
    ...sent,
    headers: merge(context, routing),
    forwards: fc.constantFrom("everything", "baggage", "baggage", "traceparent", "nothing"),
    calls: fc.array(callWith(routingOfCalls), { maxLength: 2 }),
    repeats: fc.boolean(),
    copies: fc.boolean(),
    outcome,
  });
  return fc.record({ listener: fc.constant("inbound" as const), request });
}

const routed = merge(fc.oneof(table, table, nothing), fc.oneof(baggage, baggage, nothing));

const exchange: fc.Arbitrary<Exchange> = fc.oneof(
  { weight: 6, arbitrary: requestWith(routed, fc.oneof(table, nothing)) },
  { weight: 1, arbitrary: requestWith(foreignToken, nothing) },
  {
    weight: 3,
    arbitrary: fc.record({
      listener: fc.constantFrom<Role>("edge", "relay"),
      call: callWith(fc.oneof(routed, routed, foreignToken)),
    }),
  },
);

export const anyCase: fc.Arbitrary<Case> = fc.noBias(
  fc.tuple(exchange, fc.nat(3)).map(([given, lot]) => ({ ...given, isSealed: lot === 0 })),
);
