/** Retries in app code, as traces show them and as --app-retries states them. */
import { describe, expect, test } from "vitest";
import { assessContent, dependencyList, serviceIn, span } from "./support.ts";

const NO_ENVOY_RETRIES = { retries: 0 };
const front = span("1", undefined, "front", "SERVER");

/** One after another, a client span for each status. `tagsOf` adds to the tags of the nth. */
function sent(statuses: number[], tagsOf = (_nth: number) => ({}), parentId = "1") {
  return statuses.map((status, nth) =>
    span(`c${nth}`, parentId, "front", "CLIENT", {
      timestamp: 100 * (nth + 1),
      duration: 50,
      tags: {
        "http.method": "GET",
        "http.url": "http://tax/rates/7",
        "http.status_code": status,
        ...tagsOf(nth),
      },
    }),
  );
}

const answered = (statuses: number[], parentOf: (nth: number) => string) =>
  statuses.map((status, nth) =>
    span(`a${nth}`, parentOf(nth), "tax", "SERVER", {
      timestamp: 101 + nth,
      tags: { "http.status_code": status },
    }),
  );

const counter = (nth: number) => ({ "http.request.resend_count": nth });
const sidecar = () => ({ component: "proxy", upstream_cluster: "outbound|80||tax" });

async function edgeOf(spans, options: object = NO_ENVOY_RETRIES) {
  const { edges } = await assessContent([front, ...spans], options);
  expect(edges).toHaveLength(1);
  return { ...edges[0], isKnown: edges[0].unknown.length === 0 };
}

describe("traces", () => {
  test.each([
    ["a call repeated until the app gives up", sent([503, 503, 503]), 2, true],
    ["the same in a sidecar's spans", sent([503, 503, 503], sidecar), 2, true],
    ["a call repeated until it succeeds", sent([503, 200]), 1, false],
    ["a failure that is not repeated", sent([500]), 0, true],
    ["no failure", sent([200]), 0, false],
    [
      "a batch in which each item fails",
      sent([503, 503], (nth) => ({ "http.url": `http://tax/${nth}` })),
      0,
      true,
    ],
    ["equal calls at once", sent([503, 503]).map((one) => ({ ...one, duration: 900 })), 0, true],
    ["a loop that goes on after a failure", sent([200, 503, 200, 503]), 0, false],
    ["a counter within such a loop", sent([200, 503, 503], (nth) => counter(Math.max(0, nth - 1))), 1, true],
    ["a counter whose earlier spans are missing", sent([503], () => counter(3)), 3, true],
    ["a counter beside its earlier spans", sent([503, 503, 503], counter), 2, true],
    [
      "a counter of redirects",
      sent([302, 200], (nth) => ({ ...counter(nth), "http.url": `http://tax/${nth}` })),
      0,
      false,
    ],
    ["a counter of a call sent again with credentials", sent([401, 200], counter), 0, false],
    [
      "a library's attempts under one span",
      [...sent([503]), ...answered([503, 503, 503], () => "c0")],
      2,
      true,
    ],
  ])("with %s give its retries", async (_, spans, appRetries, isKnown) => {
    expect(await edgeOf(spans)).toMatchObject({ appRetries, isKnown });
  });

  test("count a call with its retries as one", async () => {
    const spans = [...sent([503, 503, 200]), ...answered([200], () => "c2")];
    expect(await edgeOf(spans)).toMatchObject({ calls: 1, appRetries: 2 });
  });

  test.each([
    [3, 0],
    [6, 1],
  ])(
    "with %i attempts under one span, and 2 retries in Envoy, leave %i to the app",
    async (attempts, appRetries) => {
      const spans = [...sent([503]), ...answered(Array(attempts).fill(503), () => "c0")];
      expect(await edgeOf(spans, { retries: 2 })).toMatchObject({ retries: 2, appRetries });
    },
  );

  test("do not take a proxy's attempts for the app's", async () => {
    const attempts = sent([503, 503, 503], (nth) => ({ component: "proxy", "retry.count": nth }));
    expect(await edgeOf(attempts, { retries: 2 })).toMatchObject({ calls: 1, appRetries: 0 });
  });

  test("do not take the calls of a request that its own proxy retried for repeats", async () => {
    const inbound = { tags: { component: "proxy", upstream_cluster: "inbound|80||" } };
    const calls = sent([503, 503]).map((call, nth) => ({ ...call, parentId: `b${nth}` }));
    const handlers = ["b0", "b1"].map((id) => span(id, "1", "front", "SERVER"));
    const { edges } = await assessContent([{ ...front, ...inbound }, ...handlers, ...calls]);
    expect(edges).toMatchObject([{ appRetries: 0 }]);
  });

  test("of calls that never arrived speak for those that did", async () => {
    const healthy = [front, ...sent([200]), ...answered([200], () => "c0")].map((one) => ({
      ...one,
      traceId: "b2",
    }));
    const result = await assessContent([front, ...sent([503, 503, 503]), ...healthy], NO_ENVOY_RETRIES);
    expect(serviceIn(result, "tax").today.loadFactor).toBe(3);
    expect(result.unknown).toEqual([]);
  });
});

describe("--app-retries", () => {
  test("multiplies with Envoy's retries, which alone ownership takes away", async () => {
    const result = await assessContent(dependencyList("a>b b>c"), { retries: 1, appRetries: 2 });
    expect(serviceIn(result, "c")).toMatchObject({
      today: { radius: 4, loadFactor: 36 },
      buckstop: { radius: 3, loadFactor: 18 },
      adaptive: { radius: 1, loadFactor: 1.1 },
    });
    expect(result.unknown).toEqual([]);
  });

  test.each([
    ["gives way to a caller that was seen to give up", sent([503, 503]), 1],
    ["holds where no retry ran out", sent([503, 200]), 3],
    ["is raised to what was seen", sent([503, 503, 503, 503, 200]), 4],
    ["is not for a gateway", sent([200], () => ({ ...sidecar(), node_id: "router~" })), 0],
    ["is not for a datastore", [span("2", "1", "front", "CLIENT", { tags: { "db.system": "mysql" } })], 0],
  ])("%s", async (_, spans, appRetries) => {
    expect(await edgeOf(spans, { retries: 0, appRetries: 3 })).toMatchObject({ appRetries, isKnown: true });
  });
});

test.each([
  ["mysql", { "db.system": "mysql", error: "" }],
  ["bank.example", { "url.full": "https://bank.example/pay", "http.status_code": 503 }],
])("neither Envoy nor buckstop is credited with the calls to %s, which pass as TCP", async (callee, tags) => {
  const calls = sent([503, 503, 503]).map((call) => ({ ...call, tags }));
  const { summary, notHelped } = await assessContent([front, ...calls], { retries: 1 });
  expect([summary.today.loadFactor.max, summary.adaptive.loadFactor.max]).toEqual([3, 3]);
  expect(notHelped.join()).toContain(`front -> ${callee}`);
});
