import { describe, expect, test } from "vitest";
import { toYaml } from "../../src/deploy/yaml-output.ts";
import { NO_RETRIES } from "../../src/mesh/retry-policy.ts";
import { object, problemsIn } from "../check/samples.ts";
import { CAUSES, routesOf } from "./support.ts";

const policiesOf = (...documents: string[]) => routesOf(...documents).routes.map(({ policy }) => policy);
const retriesOf = (...documents: string[]) => policiesOf(...documents).map(({ retries }) => retries);

const gateway = (gatewayClassName: string, name = "door", listeners = ["http"]) =>
  object("Gateway", name, { spec: { gatewayClassName, listeners: listeners.map((name) => ({ name })) } });
const route = (rule = {}, parentRefs: object[] = [{ name: "door" }], kind = "HTTPRoute") =>
  object(
    kind,
    "cart",
    { spec: { parentRefs, rules: [{ name: "all", backendRefs: [{ name: "cart" }], ...rule }] } },
    { labels: { tier: "web" } },
  );
const policy = (spec: object, metadata = {}) =>
  object("BackendTrafficPolicy", "retries", { apiVersion: "gateway.envoyproxy.io/v1alpha1", spec }, metadata);
const ON_ROUTE = { targetRefs: [{ kind: "HTTPRoute", name: "cart" }] };
const ON_GATEWAY = { targetRef: { kind: "Gateway", name: "door" } };
const times = (numRetries: number) => ({ retry: { numRetries } });

describe("under Envoy Gateway", () => {
  test.each([
    [undefined, NO_RETRIES],
    [{}, { retries: 2, retryOn: [...CAUSES, "503"] }],
    [{ numRetries: 0 }, NO_RETRIES],
    [{ retryOn: { httpStatusCodes: [500] } }, { retries: 2, retryOn: [...CAUSES, "500"] }],
    [{ retryOn: { triggers: ["reset"], httpStatusCodes: [500] } }, { retries: 2, retryOn: ["reset"] }],
    [
      {
        retryOn: { triggers: ["retriable-status-codes"], httpStatusCodes: [502] },
        perRetry: { timeout: "1s" },
      },
      { retries: 2, retryOn: ["502"], perTryTimeout: "1s" },
    ],
  ])("a policy's retry of %j", (retry, expected) => {
    expect(policiesOf(route(), policy({ ...ON_ROUTE, retry }))).toEqual([expected]);
  });

  test("a route's own retry comes first", () => {
    const rule = { retry: { attempts: 1 }, timeouts: { backendRequest: "2s" } };
    expect(policiesOf(route(rule), policy({ ...ON_ROUTE, ...times(4) }))).toEqual([
      { retries: 1, retryOn: [...CAUSES, "503"], perTryTimeout: "2s" },
    ]);
  });

  test.each<[string, number[], object[]]>([
    ["nothing", [0], []],
    ["the Gateway's", [3], [{ ...ON_GATEWAY, ...times(3) }]],
    [
      "the route's over the Gateway's",
      [4],
      [
        { ...ON_GATEWAY, ...times(3) },
        { ...ON_ROUTE, ...times(4) },
      ],
    ],
    ["the route's, though it has no retry", [0], [{ ...ON_GATEWAY, ...times(3) }, ON_ROUTE]],
    [
      "both, when merged",
      [3],
      [
        { ...ON_GATEWAY, ...times(3) },
        { ...ON_ROUTE, mergeType: "JSONMerge", retry: { perRetry: {} } },
      ],
    ],
    [
      "a rule's over the route's",
      [5],
      [
        { ...ON_ROUTE, ...times(4) },
        { targetRefs: [{ ...ON_ROUTE.targetRefs[0], sectionName: "all" }], ...times(5) },
      ],
    ],
    [
      "a listener's, there alone",
      [0, 6],
      [{ targetRef: { ...ON_GATEWAY.targetRef, sectionName: "https" }, ...times(6) }],
    ],
    [
      "one that selects by label",
      [7],
      [{ targetSelectors: [{ kind: "HTTPRoute", matchLabels: { tier: "web" } }], ...times(7) }],
    ],
    [
      "none whose expression excludes it",
      [0],
      [
        {
          targetSelectors: [
            { kind: "HTTPRoute", matchExpressions: [{ key: "tier", operator: "NotIn", values: ["web"] }] },
          ],
          ...times(7),
        },
      ],
    ],
  ])("a route gets %s", (_, expected, specs) => {
    const door = gateway("eg", "door", ["http", "https"]);
    expect(retriesOf(door, route(), ...specs.map((spec) => policy(spec)))).toEqual(expected);
  });

  test("of two policies on a route, the older holds", () => {
    const made = (year: number) => ({ creationTimestamp: `${year}-01-01T00:00:00Z` });
    const [newer, older] = [
      policy({ ...ON_ROUTE, ...times(1) }, made(2026)),
      policy({ ...ON_ROUTE, ...times(9) }, made(2025)),
    ];
    expect(retriesOf(route(), newer, older)).toEqual([9]);
  });

  test("a policy of another namespace gives nothing, and is named", () => {
    expect(routesOf(route(), policy({ ...ON_ROUTE, ...times(4) }, { namespace: "bank" }))).toMatchObject({
      routes: [{ policy: NO_RETRIES }],
      unknown: [{ what: "BackendTrafficPolicy bank/retries" }],
    });
  });

  test("of two whose ages are not shown, neither is taken for sure", () => {
    const rivals = [1, 9].map((count) =>
      policy({ ...ON_ROUTE, ...times(count) }, { name: `times-${count}` }),
    );
    expect(routesOf(route(), ...rivals)).toMatchObject({ routes: [], unknown: [{ cause: "conflict" }] });
  });

  test.each(["ListenerSet", "XListenerSet"])(
    "a route on a %s gets its policy, else its Gateway's",
    (kind) => {
      const set = object(kind, "more", {
        spec: { parentRef: { name: "door" }, listeners: [{ name: "alt" }] },
      });
      const documents = [
        gateway("eg"),
        route({}, [{ kind, name: "more" }]),
        policy({ ...ON_GATEWAY, ...times(3) }),
      ];
      const ofSet = policy({ targetRefs: [{ kind, name: "more" }], ...times(5) }, { name: "own" });
      expect([retriesOf(...documents, set), retriesOf(...documents, set, ofSet)]).toEqual([[3], [5]]);
      expect(routesOf(...documents).unknown[0]).toMatchObject({
        reason: expect.stringContaining("ListenerSet"),
      });
    },
  );

  test.each([
    ["Invalid", 0],
    ["Conflicted", 3],
  ])("a policy that was refused as %s leaves %i retries", (reason, retries) => {
    const status = { ancestors: [{ conditions: [{ type: "Accepted", status: "False", reason }] }] };
    const refused = policy({ ...ON_ROUTE, ...times(4) }, { name: "own" }) + toYaml({ status });
    const documents = [route(), policy({ ...ON_GATEWAY, ...times(3) }), refused];
    expect(retriesOf(...documents)).toEqual([retries]);
    expect(problemsIn(...documents)).toEqual(["policy-refused"]);
  });

  test("a timeout of one attempt counts only below the route's, which is 15 s unless set", () => {
    const slow = policy({ ...ON_ROUTE, retry: { perRetry: { timeout: "20s" } } });
    const timeouts = [{}, { timeouts: { request: "1m" } }].map(
      (rule) => policiesOf(route(rule), slow)[0]?.perTryTimeout,
    );
    expect(timeouts).toEqual([undefined, "20s"]);
  });

  test("a GRPCRoute gets its Gateway's policy", () => {
    expect(retriesOf(route({}, undefined, "GRPCRoute"), policy({ ...ON_GATEWAY, ...times(3) }))).toEqual([3]);
  });
});

test("a GatewayClass tells the controller, whatever its name", () => {
  const named = (controllerName: string) => object("GatewayClass", "public", { spec: { controllerName } });
  const controllers = [
    "gateway.envoyproxy.io/gatewayclass-controller",
    "istio.io/gateway-controller",
    "example.com/lb",
  ];
  expect(controllers.map((one) => retriesOf(named(one), gateway("public"), route()))).toEqual([[0], [2], []]);
});

test("a route on three kinds of parent gets the policy of each, where that is known", () => {
  const parents = [{ name: "door" }, { name: "side" }, { name: "back" }, { kind: "Service", name: "cart" }];
  const gateways = [gateway("istio"), gateway("eg", "side"), gateway("nginx", "back")];
  expect(routesOf(...gateways, route({}, parents))).toMatchObject({
    routes: [
      { sidecars: true, gateways: ["shop/door"], from: "Istio default" },
      { sidecars: false, gateways: ["shop/side"], policy: NO_RETRIES },
    ],
    unknown: [{ reason: expect.stringContaining("nginx") }],
  });
});

test("under Istio, a rule's backendRequest is its per-try timeout", () => {
  expect(policiesOf(route({ retry: {}, timeouts: { backendRequest: "300ms" } }))).toEqual([
    { retries: 2, retryOn: CAUSES, perTryTimeout: "300ms" },
  ]);
});
