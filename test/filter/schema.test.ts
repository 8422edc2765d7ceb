import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { judgeConfig, ProxyHost } from "../../src/host/index.ts";
import { packagePath } from "../../src/package.ts";
import { times } from "./sidecar.ts";

type Properties = Record<string, { description?: string; default?: unknown }>;
const schema = JSON.parse(readFileSync(packagePath("schema/config.schema.json"), "utf8")) as {
  properties: Properties;
  allOf: { if: { properties: { preset: { const: string } } }; then: { properties: Properties } }[];
};
const validate = new Ajv2020({ strict: true }).compile(schema);
const manual = readFileSync(packagePath("docs/config.md"), "utf8");

const section = (title: string) => manual.split(/^## /m).find((text) => text.startsWith(title))!;

function defaultsIn(properties: Properties = {}) {
  const scalars = Object.entries(properties).filter(([, key]) =>
    /string|number|boolean/.test(typeof key.default),
  );
  return Object.fromEntries(scalars.map(([name, key]) => [name, String(key.default)]));
}

function opinions(config: unknown) {
  return { schema: validate(config), filter: judgeConfig(JSON.stringify(config)).length === 0 };
}

const long = (length: number, first = "a") => first.padEnd(length, "a");
const pin = { dependency: "db", class: "fail-open" };
const NOT_ASCII = ["", "é", "a\n", "\t", "a\u007f", "😀"];

interface Values {
  good: unknown[];
  bad: unknown[];
}
const SWITCH: Values = { good: [true, false], bad: ["true", 0, 1] };
const SHARE: Values = { good: [0, 1, 0.8, 1e-9], bad: [-0.1, 1.000001, 50, "0.5"] };
const HEADER: Values = {
  good: ["x-acme", "a.b_c", long(100)],
  bad: ["X-Acme", ":status", "a b", long(101), 1, ...NOT_ASCII],
};
const BAD_RULES = [
  {},
  "db",
  { dependency: "" },
  { dependency: long(257) },
  { endpoint: "é" },
  { path: "healthz" },
  { path: long(257, "/") },
  { method: "get" },
  { method: "TRACE" },
  { host: "db" },
];
const GOOD_RULES = [
  { path: "*.png" },
  { path: long(256, "/") },
  { method: "OPTIONS" },
  { endpoint: 'GET /"a\\b"' },
  { endpoint: "GET /*", path: "/a", method: "GET", dependency: long(256) },
];
const pinned = (rule: unknown) => [typeof rule === "object" ? { ...rule, class: "fail-close" } : rule];

const VALUES: Record<string, Values> = {
  role: { good: ["inbound", "outbound", "edge", "relay"], bad: ["Inbound", "unknown", "", 0, ["edge"]] },
  mode: { good: ["off", "observe", "enforce"], bad: ["inert", "enforce ", false] },
  preset: { good: ["ownership", "adaptive", "uber"], bad: ["Adaptive", "", true] },
  enforcePercent: { good: [0, 0.01, 100], bad: [-1, 100.5, 1e300, "50"] },
  service: { good: ["cart", "Cart_v2.shop-1", long(100)], bad: ["a b", "a;b", long(101), 7, ...NOT_ASCII] },
  failures: {
    good: [
      {},
      { http: [] },
      { http: ["4xx", "5xx", 400, 599] },
      { grpc: [1, 16, "ABORTED", "UNAUTHENTICATED"] },
    ],
    bad: [
      [],
      { tcp: [] },
      { http: 500 },
      { http: times(257, () => 500) },
      ...[399, 600, 500.5, "500", "3xx", "5XX", null].map((code) => ({ http: [code] })),
      ...[0, 17, 1.5, "OK", "aborted", "14"].map((code) => ({ grpc: [code] })),
    ],
  },
  endpoints: {
    good: [[], ["/", "GET /users/{name}/orders", "/a/*/b/**", "POST /v1/jobs:run~@%20"], [long(256, "/")]],
    bad: [
      "/a",
      times(257, () => "/a"),
      ...["a", "GET", "get /a", "GET  /a", "GET/a", " /a", "/a b", "/a;b", "/a?b", long(257, "/"), 1].map(
        (t) => [t],
      ),
    ],
  },
  nameByPath: SWITCH,
  exempt: {
    good: [[], GOOD_RULES, times(256, () => ({ path: "/" }))],
    bad: [{}, [pin], times(257, () => ({ path: "/" })), ...BAD_RULES.map((rule) => [rule])],
  },
  pins: {
    good: [[], times(1024, () => pin), ...GOOD_RULES.map(pinned)],
    bad: [
      [{ dependency: "db" }],
      [{ ...pin, class: "open" }],
      times(1025, () => pin),
      ...BAD_RULES.map(pinned),
    ],
  },
  external: {
    good: [[], ["*.example.com", " "]],
    bad: ["a", [1], times(257, () => "a"), ...NOT_ASCII.map((t) => [t])],
  },
  retryBudget: {
    good: [{ percent: 0 }, { percent: 2.5 }, { percent: 100 }],
    bad: [10, {}, { percent: -1 }, { percent: 101 }, { percent: "10" }, { percent: 10, min: 1 }],
  },
  ownership: SWITCH,
  retryBucket: SWITCH,
  lifts: SWITCH,
  rest: SWITCH,
  blameAbove: SHARE,
  calmBelow: SHARE,
  handUpUnreached: SWITCH,
  sendToken: SWITCH,
  linkByTime: SWITCH,
  linkWindowMs: { good: [0, 0.5, 10_000], bad: [-1, 10_001, "100"] },
  timeoutGuard: SWITCH,
  countAppRetries: SWITCH,
  sendStopSignals: SWITCH,
  obeyStopSignals: SWITCH,
  absorb: { good: ["never", "marked", "repeats"], bad: ["always", true] },
  claimHeader: HEADER,
  headerPrefix: HEADER,
};

describe("the config's schema", () => {
  it("describes the keys that the manual lists, with the same defaults", () => {
    const rows = [...section("Keys").matchAll(/^\| `(\w+)` +\| `?(.*?)`? +\|/gm)];
    expect(Object.keys(schema.properties)).toEqual(["$schema", ...rows.map(([, key]) => key)]);
    expect(Object.keys(VALUES)).toEqual(rows.map(([, key]) => key));
    for (const [, key, shown] of rows) {
      const { description, default: value = [] } = schema.properties[key!]!;
      expect(description, key).toBeTruthy();
      const text = typeof value === "string" ? value : JSON.stringify(value);
      expect(text === "[]" ? ["required", "from the node", "see below", "none"] : [text], key).toContain(
        shown,
      );
    }
  });

  it.each([undefined, "ownership", "adaptive", "uber"])(
    "has the filter's defaults, for the preset %s",
    (preset) => {
      const changed = defaultsIn(
        schema.allOf.find((rule) => rule.if.properties.preset.const === preset)?.then.properties,
      );
      const proxy = new ProxyHost();
      proxy.logLevel = "debug";
      proxy.createVm().createPlugin({ role: "inbound", preset });
      const line = proxy.log.find(({ message }) => message.startsWith("buckstop: defaults"))!.message;
      const taken = Object.fromEntries(
        [...line.matchAll(/(\w+)=(\S+)/g)].map(([, key, value]) => [key, value]),
      );
      expect({ preset: "adaptive", ...taken }).toEqual({ ...defaultsIn(schema.properties), ...changed });

      const row = section("Presets")
        .split("\n")
        .find((text) => text.startsWith(`| \`${preset ?? "adaptive"}\``))!;
      const listed = [...row.matchAll(/`(\w+): (\S+)`/g)].map(([, key, value]) => [key, value]);
      expect(Object.fromEntries(listed)).toEqual(changed);
    },
  );

  it("accepts the manual's examples, as the filter does", () => {
    const examples = [...manual.matchAll(/```json\n(.*?)```/gs)].map(
      ([, text]) => JSON.parse(text!) as object,
    );
    expect(examples).not.toHaveLength(0);
    for (const example of examples) {
      expect(opinions({ $schema: "a.json", role: "edge", ...example })).toEqual({
        schema: true,
        filter: true,
      });
    }
  });

  it.each(Object.entries(VALUES))("agrees with the filter on %s", (key, { good, bad }) => {
    for (const value of [...good, ...bad, null]) {
      const isGood = good.includes(value);
      expect(opinions({ role: "inbound", [key]: value }), JSON.stringify(value).slice(0, 80)).toEqual({
        schema: isGood,
        filter: isGood,
      });
    }
  });

  it.each([[{}], [[]], [null], ["inbound"], [{ mode: "enforce" }], [{ role: "edge", Mode: "off" }]])(
    "rejects %j, as the filter does",
    (config) => expect(opinions(config)).toEqual({ schema: false, filter: false }),
  );

  it("agrees with the filter on generated configs", () => {
    const text = fc.string({ unit: fc.constantFrom(...'/*{}aZ0.-_ :;%\\"é\n', "GET ", "5xx"), maxLength: 4 });
    const scalar = fc.oneof(
      text,
      fc.integer({ min: -1, max: 17 }),
      fc.double({ min: -1, max: 700 }),
      fc.boolean(),
    );
    const list = <T>(item: fc.Arbitrary<T>) => fc.array(item, { maxLength: 2 });
    const some = (fields: Record<string, fc.Arbitrary<unknown>>) => fc.record(fields, { requiredKeys: [] });
    const rule = some({ endpoint: text, path: text, dependency: text, class: fc.constant("fail-open") });
    const anything = fc.oneof(
      scalar,
      list(text),
      list(rule),
      some({ http: list(scalar) }),
      some({ percent: scalar }),
    );
    const entry = fc
      .constantFrom(...Object.entries(VALUES))
      .chain(([key, { good }]) => fc.tuple(fc.constant(key), fc.oneof(fc.constantFrom(...good), anything)));

    let accepted = 0;
    const agree = fc.property(fc.array(entry, { minLength: 1, maxLength: 2 }), (entries) => {
      const { schema, filter } = opinions({ role: "outbound", ...Object.fromEntries(entries) });
      accepted += Number(filter);
      return schema === filter;
    });
    fc.assert(agree, { seed: 1, numRuns: 1000 });
    expect(accepted).toBeGreaterThan(250);
    expect(accepted).toBeLessThan(750);
  });
});
