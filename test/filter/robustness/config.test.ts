import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ProxyHost } from "../../../src/host/index.ts";
import { Exchange, RETRIED, times, UNCLAIMED } from "../sidecar.ts";
import { goodConfig } from "./configs.ts";
import { anyBytes, damaged, SAFE_METRIC } from "./inputs.ts";
import { property } from "./property.ts";

const MIB = 2 ** 20;

/** Loads a config, serves one request with it, and returns the complaints. */
function load(text: string) {
  const proxy = new ProxyHost({ node: { cluster: "cart" } });
  const plugin = proxy.createVm().createPlugin(Buffer.from(text, "latin1"));
  const problems = proxy.log.filter(({ level }) => level === "error").map(({ message }) => message);
  expect(plugin.accepted).toBe(true);
  expect(proxy.metrics.sum("buckstop_config_errors_total")).toBe(problems.length > 0 ? 1 : 0);
  expect(problems.length).toBeLessThanOrEqual(10);
  for (const problem of problems) expect(problem).toMatch(/^buckstop: bad config: [ -~]{1,700}$/);

  const callsBefore = proxy.crossings.hostCalls;
  new Exchange(plugin.createStream({ cluster: "db" }), { [RETRIED]: "1" }).respond(UNCLAIMED);
  if (problems.length > 0) expect(proxy.crossings.hostCalls, "host calls while inert").toBe(callsBefore);
  for (const { rawName } of proxy.metrics.select()) expect(rawName).toMatch(SAFE_METRIC);
  return { problems, memory: plugin.vm.memory.size };
}

function isJson(text: string) {
  try {
    JSON.parse(text.replace(/^\xef\xbb\xbf/, ""));
    return true;
  } catch {
    return false;
  }
}

const escapeAll = (text: string) =>
  text.replace(/./g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

const SPELLINGS = [
  (config: object) => JSON.stringify(config),
  (config: object) => `\xef\xbb\xbf${JSON.stringify(config, null, "\t").replaceAll("\n", "\r\n")}\r\n`,
  (config: object) => JSON.stringify(config).replace(/"(.*?)"/g, (_, text) => `"${escapeAll(text)}"`),
  (config: object) =>
    JSON.stringify(config).replace(/".*?"|[\d.]+/g, (token) =>
      token.startsWith('"') ? token : Number(token).toExponential(),
    ),
];

const goodText = fc.tuple(goodConfig, fc.constantFrom(...SPELLINGS)).map(([config, spell]) => spell(config));
const jsonToken = fc.constantFrom(...'{}[]",:\\-+.eE01 \n\0\xff', "\\u", "\\ud800", "null", "true", "1e999");

describe("the config parser", () => {
  property("accepts a good config, however its JSON is spelled", 60, goodText, (text) => {
    expect(load(text).problems).toEqual([]);
  });

  const anyText = fc.oneof(
    damaged(goodText, jsonToken),
    fc.array(jsonToken, { maxLength: 8 }).map((tokens) => tokens.join("")),
    anyBytes(40),
  );
  property("agrees with JSON.parse on what is JSON, and is inert on the rest", 200, anyText, (text) => {
    const { problems } = load(text);
    expect(problems.some((problem) => problem.includes("not JSON"))).toBe(!isJson(text));
  });

  const wrongValue = fc
    .tuple(goodConfig, fc.nat(), fc.jsonValue({ maxDepth: 3, stringUnit: "binary" }))
    .map(([config, index, value]) => {
      const keys = Object.keys(config);
      return { config, key: keys[index % keys.length]!, value };
    });
  property("blames a wrong value on its own key", 100, wrongValue, ({ config, key, value }) => {
    const text = Buffer.from(JSON.stringify({ ...config, [key]: value })).toString("latin1");
    for (const problem of load(text).problems) expect(problem).toContain(`bad config: ${key}`);
  });

  const upToLimit = (piece: string) => piece.repeat(Math.floor(262_000 / piece.length));
  test.each([
    ["open brackets", upToLimit("[")],
    ["one number", `{"role":"edge","blameAbove":${upToLimit("9")}}`],
    ["one exponent", `{"role":"edge","blameAbove":1e${upToLimit("9")}}`],
    ["one key", `{"${upToLimit("k")}":1}`],
    ["one key many times", `{${upToLimit('"role":"edge",')}"mode":"off"}`],
    ["tiny items", `{"role":"edge","pins":[${upToLimit('"",')}0]}`],
    ["more than the limit", upToLimit(" ").repeat(8)],
  ])("refuses 256 KiB of %s in little memory", (_, text) => {
    const { problems, memory } = load(text);
    expect(problems).not.toEqual([]);
    expect(memory).toBeLessThanOrEqual(8 * MIB);
  });

  test("loads the most pins allowed in little memory", () => {
    const pin = (index: number) => ({
      endpoint: `GET /orders/{id}/part${index}`,
      method: "GET",
      dependency: `store-${index}.shop.svc.cluster.local`,
      class: "fail-open",
    });
    const { problems, memory } = load(JSON.stringify({ role: "inbound", pins: times(1024, pin) }));
    expect(problems).toEqual([]);
    expect(memory).toBeLessThanOrEqual(8 * MIB);
  });
});
