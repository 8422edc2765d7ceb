import { describe, expect, it } from "vitest";
import { judgeConfig, ProxyHost } from "../../src/host/index.ts";
import { VERSION } from "../../src/package.ts";
import { asked, CLAIM, EXHAUSTED, ORIGIN, RETRIED, Sidecar, traced, UNCLAIMED } from "./sidecar.ts";

const problems = (text: string) =>
  judgeConfig(text).map((line) => line.replace("buckstop: bad config: ", ""));

describe("a bad config", () => {
  it.each([
    [{ mdoe: "off" }, 'mdoe: unknown key; did you mean "mode"?'],
    [{ retry_budget: {} }, 'retry_budget: unknown key; did you mean "retryBudget"?'],
    [{ Mode: "off" }, 'Mode: unknown key; did you mean "mode"?'],
    [
      { exempt: [{ path: "/", dependancy: "db" }] },
      'exempt[0].dependancy: unknown key; did you mean "dependency"?',
    ],
    [{ failures: { websocket: [] } }, 'failures.websocket: unknown key; allowed: "http", "grpc"'],
    [{ role: undefined }, 'role: missing, allowed: "inbound", "outbound", "edge", "relay"'],
    [{ mode: "on" }, 'mode: got "on", allowed: "off", "observe", "enforce"'],
    [{ enforcePercent: 150 }, "enforcePercent: got 150, allowed: a number from 0 to 100"],
    [{ retryBudget: { percent: "10" } }, 'retryBudget.percent: got "10", allowed: a number from 0 to 100'],
    [{ ownership: "false" }, 'ownership: got "false", allowed: true, false'],
    [
      { pins: [{ path: "/", class: "open" }] },
      'pins[0].class: got "open", allowed: "fail-open", "fail-close"',
    ],
    [
      { failures: { http: [500, 200] } },
      'failures.http[1]: got 200, allowed: "4xx", "5xx", a code from 400 to 599',
    ],
  ])("names the key, the value and what is allowed: %j", (config, message) => {
    expect(problems(JSON.stringify({ role: "inbound", ...config }))).toEqual([message]);
  });

  it.each([
    ["nothing", "", /^not JSON: /],
    ["YAML", "role: inbound", /^not JSON: line 1, column 1/],
    ["a trailing comma", '{\n  "role": "edge",\n}', /^not JSON: line 3, column 1/],
    ["a second object", '{"role":"edge"}{}', /^not JSON: line 1, column 16/],
    ["a key given twice", '{"role":"edge","role":"inbound"}', /^role: given twice$/],
    ["more than 256 KiB", '{"role":"edge"}'.padEnd(256 * 1024 + 1), /256 KiB/],
  ])("says what is wrong with %s", (_, text, message) => {
    expect(problems(text)).toEqual([expect.stringMatching(message)]);
  });

  it("has all its mistakes reported at once, each on one short line", () => {
    const found = problems(
      JSON.stringify({ role: "x", absorb: "a\n".repeat(5000), calmBelow: [1, 2] }, null, 2),
    );
    expect(found.map((line) => line.split(":")[0]).sort()).toEqual(["absorb", "calmBelow", "role"]);
    for (const line of found) expect(line).toMatch(/^.{1,200}$/);
  });

  it("is counted, but not rejected", () => {
    const proxy = new ProxyHost();
    expect(proxy.createVm().createPlugin("{").accepted).toBe(true);
    expect(proxy.metrics.sum("buckstop_config_errors_total")).toBe(1);
  });
});

describe("a good config", () => {
  it.each([
    ["a byte order mark", '\uFEFF{"role":"edge"}'],
    ["Windows line ends and tabs", '{\r\n\t"role": "edge"\r\n}\r\n'],
    ["escapes", '{"r\\u006fle":"edg\\u0065","exempt":[{"path":"\\/a"}]}'],
    [
      "numbers as protobuf prints them",
      '{"role":"edge","enforcePercent":1E+2,"failures":{"http":[503.0,5e2]}}',
    ],
    ["exactly 256 KiB", '{"role":"edge"}'.padEnd(256 * 1024)],
  ])("may have %s", (_, text) => expect(problems(text)).toEqual([]));

  it("observes unless it says otherwise", () => {
    const { headers } = asked({ mode: undefined }).serve({ db: EXHAUSTED });
    expect(Object.keys(headers)).toEqual([":status", ORIGIN]);
  });

  it("may rename the claim and Envoy's headers", () => {
    const sidecar = asked({ claimHeader: "x-mine", headerPrefix: "x-acme" });
    const { headers } = sidecar.serve({ db: { status: 503, headers: { "x-mine": "false" } } });
    expect(headers).toMatchObject({ "x-mine": "false", "x-acme-ratelimited": "buckstop" });
    expect(headers).not.toHaveProperty([CLAIM]);
    expect(sidecar.serve({ db: { status: 503, headers: { [CLAIM]: "false" } } }).reason).toBe("unretried");
  });

  const LABELS = { "service.istio.io/canonical-name": "canonical", app: "app" };
  it.each([
    ["configured", "configured", { metadata: { LABELS } }],
    ["canonical", undefined, { metadata: { LABELS, WORKLOAD_NAME: "workload" } }],
    ["workload", undefined, { metadata: { LABELS: { app: "app" }, WORKLOAD_NAME: "workload" } }],
    ["app", undefined, { cluster: "cluster", metadata: { LABELS: { app: "app" } } }],
    ["cluster", undefined, { cluster: "cluster", id: "id" }],
    ["id", undefined, { id: "id" }],
  ])("names the service by the first of its sources: %s", (name, service, node) => {
    const sidecar = new Sidecar({ service }, { node });
    expect(sidecar.serve({}).origin).toContain(`owner="${name}"`);
    expect(sidecar.metrics.sumBy("buckstop_requests_total", "workload")).toEqual({ [name]: 1 });
  });
});

describe.each([
  ["a bad config", { retryBudget: { percent: 0 }, mdoe: 1 }],
  ["the mode off", { mode: "off" }],
])("%s", (_, config) => {
  it.each([false, true])("leaves traffic untouched, without a host call (gateway: %s)", (gateway) => {
    const sidecar = new Sidecar(config, { gateway });
    const { hostCalls } = sidecar.proxy.crossings;
    const sent = { baggage: "buckstop=old", [RETRIED]: "1" };
    for (const exchange of [sidecar.receive(sent), sidecar.begin("db", sent)]) {
      expect(exchange.forwarded).toMatchObject(sent);
      expect(exchange.respond(UNCLAIMED).headers).toEqual({ ":status": "503", ...UNCLAIMED.headers });
    }
    expect(sidecar.proxy.crossings.hostCalls).toBe(hostCalls);
  });
});

describe("a change of config", () => {
  it("moves buckstop_info to what runs now", () => {
    const sidecar = new Sidecar({ mode: "observe" });
    const running = () =>
      sidecar.metrics
        .select("buckstop_info", { filter: "buckstop-inbound", version: VERSION })
        .filter(({ value }) => value !== 0)
        .map(({ labels, value }) => `${labels.workload} ${labels.role} ${labels.mode} ${value}`);
    expect(running()).toEqual(["cart inbound observe 1"]);
    for (const [config, expected] of [
      [{ mode: "enforce" }, "cart inbound enforce 1"],
      [{ mode: "on" }, "cart unknown inert 1"],
      [{ mode: "off" }, "cart inbound off 1"],
      [{ service: "basket" }, "basket inbound enforce 1"],
      [{ mode: "observe" }, "cart inbound observe 1"],
    ] as const) {
      sidecar.reconfigure(config);
      expect(running()).toEqual([expected]);
    }
  });

  it("keeps what was learned", () => {
    const sidecar = traced({ mode: "observe" });
    sidecar.learnOptional("ads");
    sidecar.reconfigure({ mode: "enforce" });
    expect(sidecar.serve({ ads: EXHAUSTED }).reason).toBe("coincidence");
  });
});
