import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseExposition } from "../../src/metrics/exposition.ts";
import { parsePodStats } from "../../src/metrics/pods.ts";
import { readPods, readPodsSince, watchPods } from "../../src/fleet/read-pods.ts";
import { readFleet } from "../../src/fleet/read.ts";
import { scratchFolder } from "../support/cli.ts";
import { info, requests, serve, stat, verdicts } from "./stats.ts";

function saved(content: string | Buffer) {
  const path = join(scratchFolder(), "stats.txt");
  writeFileSync(path, content);
  return path;
}

describe("Prometheus text", () => {
  test("reads empty braces, timestamps and special values, and skips comments", () => {
    expect(parseExposition('# TYPE a counter\na{} 1\n\nb{le="+Inf",} 1.5e3 1700000000000\nc +Inf\n')).toEqual(
      [
        { name: "a", labels: {}, value: 1 },
        { name: "b", labels: { le: "+Inf" }, value: 1500 },
        { name: "c", labels: {}, value: Infinity },
      ],
    );
  });

  test("gives back any label value", () => {
    const value = fc.string({ unit: fc.constantFrom(...'a n"\\\n{},=#é') });
    const property = fc.property(value, (text) => {
      const line = `m{a=${JSON.stringify(text)},b="x"} 2`;
      expect(parseExposition(line)).toEqual([{ name: "m", labels: { a: text, b: "x" }, value: 2 }]);
    });
    fc.assert(property, { seed: 1 });
  });

  test.each(['m{a="x', 'm{a="x"}', "m many"])("names the line of %s", (line) => {
    expect(() => parseExposition(`ok 1\n${line}`, "pod.txt")).toThrow("pod.txt, line 2");
  });
});

describe("Envoy's stats", () => {
  const labels = { workload: "cart", endpoint: "GET /a.b/{id}: 1" };
  const plain = stat("verdicts_total", "cart", { endpoint: labels.endpoint }, 7);

  test.each([
    ["plain", `server.live: 1\n${plain}server.time: P0(nan,1)\n`],
    ["JSON", JSON.stringify({ stats: [{ name: plain.slice(0, -4), value: 7 }, { histograms: {} }] })],
    ["YAML", `stats:\r\n- name: "${plain.slice(0, -4)}"\r\n  value: 7\r\n- histograms: {}\r\n`],
    [
      "Prometheus",
      `envoy_live{} 1\nbuckstop_verdicts_total{workload="cart",endpoint="${labels.endpoint}"} 7`,
    ],
  ])("the %s form gives the same samples", (_, text) => {
    expect(parsePodStats(text, "pod").samples).toEqual([
      { name: "buckstop_verdicts_total", labels, value: 7 },
    ]);
  });

  test.each([
    ["buckstop_workload___cart___requests_total{} 3", /did not extract the labels[^]*stats tags/],
    [plain.slice(0, 50), /pod, line 1/],
    ['{"configs": []}', /not Envoy's \/stats/],
    ['{"stats": [', /pod:1: not YAML or JSON/],
    ["buckstop_requests_total NaN", /not a count/],
  ])("refuses %s", (text, message) => {
    expect(() => parsePodStats(text, "pod")).toThrow(message);
  });
});

describe("pods", () => {
  const own = (count: number) => info("cart") + verdicts("cart", "own", count);

  test("adds up admin addresses and files, however these were saved", async () => {
    const powerShell = Buffer.from(`\ufeff${own(2).replaceAll("\n", "\r\n")}`, "utf16le");
    const { fleet } = await readPods([await serve(() => own(1)), saved(powerShell), saved(own(4) + own(8))]);
    expect([fleet.verdicts.total, fleet.info.total]).toEqual([15, 4]);
  });

  test("falls back to /stats/prometheus on a port that serves nothing else", async () => {
    const address = await serve((path) =>
      path === "/stats/prometheus" ? "buckstop_requests_total 5" : undefined,
    );
    expect((await readPods([address])).fleet.requests.total).toBe(5);
  });

  test("leaves out a pod that does not answer, and says so", async () => {
    const broken = await serve(() => [503, ""]);
    const { fleet, warnings } = await readPods([broken, saved(own(3))]);
    expect(fleet.verdicts.total).toBe(3);
    expect(warnings).toEqual([expect.stringContaining(`${broken}: HTTP 503`)]);
  });

  test("fails when no source has the filter's metrics", async () => {
    await expect(readPods([saved("server.live: 1\n")])).rejects.toThrow("stats.txt: no buckstop metrics");
  });

  test("fails on a missing file, even beside a good one", async () => {
    await expect(readPods([saved(own(1)), "no-such.txt"])).rejects.toThrow("no-such.txt: no such file");
  });

  test("refuses to count a source twice", async () => {
    const address = await serve(() => own(1));
    await expect(readPods([address, `http://${address}/`])).rejects.toThrow("given twice");
  });

  test("watching keeps only what was counted meanwhile, new counters included", async () => {
    const answers = [own(100), own(103) + verdicts("cart", "calm", 2)];
    const { fleet } = await watchPods([await serve(() => answers.shift())], 0.01);
    expect([fleet.verdicts.total, fleet.info.total]).toEqual([5, 1]);
  });

  test.each([
    ["Envoy's plain stats", (count: number) => `http.inbound_0.0.0.0_80.downstream_rq_total: ${count}\n`],
    ["Istio's counter", (count: number) => `istio_requests_total{reporter="destination"} ${count}\n`],
    [
      "Istio's plain stats",
      (count: number) => `istiocustom.istio_requests_total.reporter.source: ${count}\n`,
    ],
  ])("a filter that counts nothing is bypassed, if %s show traffic", async (_, served) => {
    const scraped = (count: number) => `http.admin.downstream_rq_total: ${count}\n`;
    const modesAfter = async (later: string) => {
      const earlier = info("cart", "enforce") + requests("cart", 5) + served(5) + scraped(1);
      return (
        await readPodsSince([saved(info("cart", "enforce") + later)], [saved(earlier)])
      ).fleet.info.values("mode");
    };
    expect(await modesAfter(requests("cart", 5) + served(50))).toEqual(["bypassed"]);
    expect(await modesAfter(requests("cart", 50) + served(50))).toEqual(["enforce"]);
    expect(await modesAfter(requests("cart", 5) + served(5) + scraped(50))).toEqual(["enforce"]);
  });

  test("a pod that restarted counts from its new start", async () => {
    const { fleet, warnings } = await readPodsSince([saved(own(4))], [saved(own(100))]);
    expect(fleet.verdicts.total).toBe(4);
    expect(warnings).toEqual([expect.stringContaining("restart")]);
  });

  test.each([
    [[], {}, "Give Envoy admin addresses"],
    [["a.txt"], { prometheus: "unused" }, "would count pods twice"],
    [["a.txt"], { window: 60 }, "a file has no window"],
    [["a.txt"], { label: { a: "b" } }, "need --prometheus"],
    [["a.txt", "b.txt"], { since: ["c.txt"] }, "got 1 for 2"],
  ])("refuses the sources %j with %j", async (sources, options, message) => {
    const question = { metrics: [], prometheusSeconds: 1 };
    await expect(readFleet(sources, options, question, () => {})).rejects.toThrow(message);
  });
});
