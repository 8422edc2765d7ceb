import { readdirSync, readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { scenarioJsonSchema } from "../../src/drill/scenario/format.ts";
import { parseScenario } from "../../src/drill/scenario/read.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import { packagePath } from "../../src/package.ts";
import { expectGenerated } from "./generated.ts";

const read = (text: string) => parseScenario(text, "shop.yaml");
const PAIR = "services:\n  A: { calls: [B] }\n  B:\n";

describe("the JSON Schema", () => {
  test("is the one that the format generates", async () => {
    await expectGenerated("schema/scenario.schema.json", JSON.stringify(scenarioJsonSchema()));
  });

  test("accepts every shipped scenario, and not a misspelt one", () => {
    const validate = new Ajv({ strict: false }).compile(scenarioJsonSchema());
    for (const name of readdirSync(packagePath("scenarios"))) {
      const scenario = parse(readFileSync(packagePath(`scenarios/${name}`), "utf8"), { merge: true });
      expect(validate(scenario), `${name}: ${JSON.stringify(validate.errors)}`).toBe(true);
    }
    expect(validate({ services: { A: { retrys: 1 } } })).toBe(false);
  });
});

describe("defaults", () => {
  test("a list of services is a whole scenario, run without and with the filter", () => {
    const { name, variants } = read(PAIR);
    expect(name).toBe("shop");
    expect(variants.map((variant) => [variant.name, variant.services.get("A")!.filter])).toEqual([
      ["without", undefined],
      ["with", { mode: "enforce", preset: "adaptive", service: "A" }],
    ]);
    expect(variants[0].load).toMatchObject({
      requests: 200,
      pace: { clients: 8 },
      targets: [{ service: "A" }],
    });
  });

  test("the load goes to the service that nothing calls, wherever it stands", () => {
    const [{ load }] = read("services: { bank: , web: { calls: [bank] } }").variants;
    expect(load.targets).toMatchObject([{ service: "web" }]);
  });

  test("a call's policy wins over its service's, which wins over the defaults", () => {
    const [{ services }] = read(`
      defaults: { retries: 1, perTryTimeout: 1.5s }
      services:
        A: { retries: 2, calls: [C, { to: C, retries: 3, perTryTimeout: false }, C] }
        B: { calls: [C] }
        C:`).variants;
    const routes = (name: string) =>
      services
        .get(name)!
        .dependencies.get("C")!
        .routes.map((route) => [route.retries, route.perTryTimeoutMs]);
    expect(routes("A")).toEqual([
      [2, 1500],
      [3, undefined],
    ]);
    expect(routes("B")).toEqual([[1, 1500]]);
    expect(services.get("A")!.endpoints[0].steps.map(([call]) => call.route)).toEqual([0, 1, 0]);
  });

  test("a variant merges maps, replaces lists, and may change the kind of load", () => {
    const [changed, plain] = read(`${PAIR}
filter: { calmBelow: 0 }
faults: [{ service: B, errors: 10% }]
load: { clients: 4, requests: 9 }
variants:
  changed: { filter: { mode: observe }, services: { A: { replicas: 2 } }, faults: [], load: { rate: 5 } }
  plain:`).variants;
    expect(changed.services.get("A")).toMatchObject({
      replicas: 2,
      filter: { calmBelow: 0, mode: "observe" },
    });
    expect(changed.services.get("A")!.dependencies.has("B")).toBe(true);
    expect(changed).toMatchObject({ faults: [], load: { requests: 9, pace: { rates: [{ perSecond: 5 }] } } });
    expect(plain).toMatchObject({ faults: [{ kind: "errors", share: 0.1 }], load: { pace: { clients: 4 } } });
  });

  test("names that every JavaScript object has are names like any other", () => {
    const [variant] = read("services: { constructor: { calls: [toString] }, toString: }").variants;
    expect([...variant.services.keys()]).toEqual(["constructor", "toString"]);
    expect(() => read("services: { A: { calls: [valueOf] } }")).toThrow('no service named "valueOf"');
  });

  test("1,200 services with cycles resolve", () => {
    const calls = (index: number) => [1, 7, 100, 1199].map((step) => `s${(index + step) % 1200}`);
    const services = Object.fromEntries(
      Array.from({ length: 1200 }, (_, index) => [`s${index}`, { calls: calls(index) }]),
    );
    const [variant] = resolveScenario({ services }).variants;
    expect([...variant.services.get("s1199")!.dependencies.keys()]).toEqual(["s0", "s6", "s99", "s1198"]);
  });
});

test.each([
  ["", "1:1: services: is required"],
  [`services: ${"[".repeat(500)}`, "1: nested deeper than the limit of 100 levels"],
  [`${PAIR}gateway:`, "4:1: gateway: must be true or false, or a map; got nothing"],
  ["- A", "1:1: must be a map; got a list"],
  ["services:\n  A: {}\n  A: {}", "3:3: Map keys must be unique"],
  [`${PAIR}---\n${PAIR}`, "4:1: a file holds one scenario"],
  [`version: 2\n${PAIR}`, "1:1: version: must be 1; got 2"],
  ["services:\n  my shop: {}", "2:3: services.my shop: the name must be 1 to 100 of"],
  ["services:\n  A: { retrys: 1 }", '2:8: services.A.retrys: unknown key; did you mean "retries"?'],
  ["services:\n  A: { calls: B }", '2:8: services.A.calls: must be a list; got "B"'],
  [
    "services:\n  A: { calls: [{ to: A, optinal: true }] }",
    '2:25: services.A.calls[0].optinal: unknown key; did you mean "optional"?',
  ],
  ["services:\n  A: { calls: [{ retries: 1 }] }", "2:16: services.A.calls[0].to: is required"],
  [
    "services:\n  A: { calls: [{ parallel: [{ to: A, retries: -1 }] }] }",
    "2:38: services.A.calls[0].parallel[0].retries: must be at least 0; got -1",
  ],
  [
    "services:\n  A: { timeout: 500 }",
    "2:8: services.A.timeout: must be a time such as 250ms, 2s or 1m, or false; got 500",
  ],
  ["services:\n  A: { protocol: tcp }", '2:8: services.A.protocol: must be http or grpc; got "tcp"'],
  [
    "services:\n  cart: {}\n  A:\n    calls:\n      - carts",
    '5:9: services.A.calls[0]: no service named "carts"; did you mean "cart"?',
  ],
  [
    "services:\n  A: { calls: [A/pay] }",
    '2:16: services.A.calls[0]: no endpoint of A named "pay"; known: main',
  ],
  [
    "services:\n  A: { calls: [A, { to: A, envoyBudget: {} }] }",
    "2:19: services.A.calls[1]: circuitBreaker, outlierDetection, envoyBudget and admissionControl must be the same",
  ],
  [
    `${PAIR}faults:\n  - { service: B, errors: 50 }`,
    "5:19: faults[0].errors: must be a share such as 10% or 0.1; got 50",
  ],
  [`${PAIR}faults:\n  - { service: B }`, "5:5: faults[0]: needs one of: errors, badKeys"],
  [
    `${PAIR}faults:\n  - { service: B, errors: 1, down: true }`,
    '5:30: faults[0].down: cannot go with "errors"',
  ],
  [`${PAIR}faults:\n  - { service: B, down: true, replica: 2 }`, "5:31: faults[0].replica: B has only 1"],
  [
    `${PAIR}faults:\n  - { service: B, slowdown: 5 }`,
    '5:19: faults[0].slowdown: B has no "latency" to multiply',
  ],
  [
    `${PAIR}faults:\n  - { service: B, cannotReach: A }`,
    '5:19: faults[0].cannotReach: no dependency of B named "A"',
  ],
  [`${PAIR}faults:\n  - { service: A, gone: true }`, "5:19: faults[0].gone: the load goes straight to A"],
  [
    `${PAIR}faults:\n  - { service: A, errors: 1, callsFrom: { service: B } }`,
    "5:43: faults[0].callsFrom.service: B does not call A",
  ],
  ["services:\n  A: { retryOn: [5xx, 200] }", "2:23: services.A.retryOn[1]: must be at least 400; got 200"],
  ["services:\n  A: { refusal: { cost: 1ms } }", '2:8: services.A.refusal: needs "queue"'],
  ["services:\n  A: { relay: { filter: { mdoe: off } } }", "2:27: services.A.relay.filter.mdoe: unknown key"],
  [
    "services:\n  A: { module: LICENSE }",
    `2:8: services.A.module: ${packagePath("LICENSE")}: not a build of the filter`,
  ],
  [
    "filter: { mdoe: off }\nservices:\n  A: { module: test/releases/0.2.0.wasm }",
    '1:11: filter.mdoe: unknown key; did you mean "mode"? (in the module that A runs)',
  ],
  [`${PAIR}load: { rateChanges: [{ at: 1s, rate: 2 }] }`, '4:9: load.rateChanges: needs "rate"'],
  [
    `${PAIR}load: { rate: 1, rateChanges: [{ at: 2s, rate: 2 }, { at: 1s, rate: 3 }] }`,
    "4:55: load.rateChanges[1].at: must be after the change before it",
  ],
  [
    `${PAIR}faults: [{ service: B, errors: 1 }]\nexpect:\n  - { recovery: { max: 5s } }`,
    '6:7: expect[0].recovery: needs a fault or a change of rate, and an "until" on every fault',
  ],
  [`${PAIR}phases:\n  late: { from: 2s, until: 1s }`, '5:21: phases.late.until: must be after "from"'],
  [`${PAIR}load: { rate: 5, clients: 2 }`, '4:9: load.rate: cannot go with "clients"'],
  [`${PAIR}variants:\n  v:\n    load: { to: Z }`, '6:13: variants.v.load.to: no service named "Z"'],
  [`${PAIR}filter:\n  mdoe: observe`, '5:3: filter.mdoe: unknown key; did you mean "mode"?'],
  [`${PAIR}filter:\n  role: edge`, "5:3: filter.role: is set by the drill"],
  [
    "services:\n  A:\n    filter: { pins: [{ dependency: B, class: open }] }",
    '3:39: services.A.filter.pins[0].class: got "open"',
  ],
  [
    `${PAIR}expect:\n  - { variant: wiht, served: 1 }`,
    '5:7: expect[0].variant: no variant named "wiht"; did you mean "with"?',
  ],
  [`${PAIR}expect:\n  - { load: { C: 2 } }`, '5:15: expect[0].load.C: no service named "C"'],
  [`${PAIR}expect:\n  - { served: { min: 0.9, max: 0.1 } }`, '5:7: expect[0].served: "min" is above "max"'],
  [`${PAIR}expect:\n  - { variant: with }`, "5:5: expect[0]: expects nothing"],
  [
    `${PAIR}expect:\n  - { metrics: { buckstop_ledger_opn: 0 } }`,
    '5:18: expect[0].metrics.buckstop_ledger_opn: no metric named "buckstop_ledger_opn"; did you mean "buckstop_ledger_open"?',
  ],
])("%j is refused with %s", (text, message) => {
  expect(() => read(text)).toThrow(`shop.yaml:${message}`);
});

test("aliases that multiply, and nesting without end, are refused", () => {
  const levels = Array.from(
    { length: 12 },
    (_, level) => `l${level + 1}: &l${level + 1} [${`*l${level},`.repeat(9)}]`,
  );
  expect(() => read(`l0: &l0 [x]\n${levels.join("\n")}`)).toThrow(/^shop.yaml: .*alias/);
  expect(() => read(`services: ${"[".repeat(20_000)}`)).toThrow(/^shop.yaml:/);
});
