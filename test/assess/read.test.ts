import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { readInputs } from "../../src/assess/index.ts";
import { JsonSplitter } from "../../src/assess/read/json-splitter.ts";
import { scratchFolder } from "../support/cli.ts";
import { assessContent, assessFiles, dependencyList, edgeNames, fixture, saved, span } from "./support.ts";

const SHOP = ["orders>stock", "stock>stock-db", "web>orders"];
const text = (name: string) => readFileSync(fixture(name), "utf8");
const lines = text("shop.otlp.jsonl").trim().split("\n");

describe("formats", () => {
  test.each([
    ["shop.jaeger.json", "jaeger"],
    ["shop.zipkin.json", "zipkin"],
    ["shop.otlp.jsonl", "otlp"],
    ["shop.tempo.json", "otlp"],
  ])("%s is told by its content, and gives the same graph", async (name, format) => {
    const result = await assessContent(text(name));
    expect(result.input).toMatchObject({
      sources: [{ formats: [format] }],
      spans: 6,
      traces: 1,
      skipped: [],
    });
    expect(edgeNames(result)).toEqual(SHOP);
    expect(result.roots).toMatchObject([
      { service: "web", endpoint: "POST /checkout", today: { radius: 2 } },
    ]);
  });

  test("a trace that is spread over files with hex and base64 ids is one trace", async () => {
    const { batches } = JSON.parse(text("shop.tempo.json"));
    const result = await assessFiles([saved({ batches: batches.slice(0, 2) }), saved(lines[0])]);
    expect(result.input).toMatchObject({ traces: 1, orphans: 0 });
    expect(edgeNames(result)).toEqual(SHOP);
  });

  test.each([
    ["Tempo's v2 API", () => ({ trace: { resourceSpans: JSON.parse(text("shop.tempo.json")).batches } })],
    ["Jaeger's v3 API", () => lines.map((line) => `{"result":${line}}`).join("\n")],
    ["Zipkin's list of traces", () => [JSON.parse(text("shop.zipkin.json"))]],
    ["one Jaeger trace", () => JSON.parse(text("shop.jaeger.json")).data[0]],
    [
      "documents joined by cat",
      () => lines[0] + lines[1] + "\n" + JSON.stringify(JSON.parse(lines[2]), null, 2),
    ],
  ])("%s is read", async (_, content) => {
    expect(edgeNames(await assessContent(content()))).toEqual(SHOP);
  });

  test.each([
    ["gzip", (plain) => gzipSync(plain)],
    ["a byte-order mark and CRLF", (plain) => `\ufeff${plain.replaceAll("\n", "\r\n")}`],
    ["UTF-16", (plain) => Buffer.from(`\ufeff${plain}`, "utf16le")],
    ["gzipped UTF-16", (plain) => gzipSync(Buffer.from(`\ufeff${plain}`, "utf16le").swap16())],
  ])("%s changes nothing", async (_, save) => {
    for (const name of ["shop.otlp.jsonl", "shop.prom"]) {
      expect((await assessContent(save(text(name)))).edges).toEqual(
        (await assessFiles([fixture(name)])).edges,
      );
    }
  });

  test("a folder is read to any depth, and its other files are counted", async () => {
    const folder = scratchFolder();
    mkdirSync(join(folder, "day"));
    lines.forEach((line, at) => writeFileSync(join(folder, at ? "day" : "", `${at}.json`), line));
    writeFileSync(join(folder, "README.md"), "apiVersion: v1\nkind: {{ any }}");
    writeFileSync(join(folder, "dashboard.json"), `${'{"panels":['.repeat(50)}${"]}".repeat(50)}`);
    writeFileSync(join(folder, ".DS_Store"), "\0\0");
    const result = await assessFiles([folder]);
    expect(edgeNames(result)).toEqual(SHOP);
    expect(result.input.skipped).toEqual([
      { reason: "file that is not understood", count: 2, first: join(folder, "README.md") },
    ]);
  });

  test("the splitter finds the same values wherever the chunks are cut", () => {
    const values = fc.array(fc.array(fc.jsonValue({ maxDepth: 3 })), { maxLength: 4 });
    fc.assert(
      fc.property(values, fc.integer({ min: 1, max: 9 }), fc.constantFrom(0, 2), (expected, size, indent) => {
        const texts = expected.map((value) => JSON.stringify(value, null, indent));
        const splitter = new JsonSplitter();
        const chunks = texts.join("\n").match(new RegExp(`.{1,${size}}`, "gs")) ?? [];
        const records = [...chunks.flatMap((chunk) => [...splitter.push(chunk)]), ...splitter.end()];
        expect(records.map((record) => record.text)).toEqual(texts);
      }),
      { seed: 1 },
    );
  });
});

describe("istio_requests_total", () => {
  const series = (source, destination, more = {}) => ({
    metric: { source_workload: source, destination_workload: destination, ...more },
    value: [0, "10"],
  });
  const answer = (...result) => ({ status: "success", data: { resultType: "vector", result } });

  test("a call that both sidecars report counts once, and outsiders make a root", async () => {
    const { edges, roots } = await assessFiles([fixture("shop.prom")]);
    expect(edges).toMatchObject([
      { from: "orders.shop", to: "stock.shop", calls: 100 },
      { from: "web.shop", to: "orders.shop", calls: 100 },
    ]);
    expect(roots).toMatchObject([{ service: "web.shop", endpoint: null }]);
  });

  test("calls that reached no workload go to the workload behind the host, or else to the host", async () => {
    const host = { destination_service: "cart.shop.svc.cluster.local" };
    const outside = { destination_service: "api.example.com" };
    const result = await assessContent(
      answer(series("a", "unknown", host), series("b", "cart-v1", host), series("a", "unknown", outside)),
    );
    expect(edgeNames(result)).toEqual(["a>api.example.com", "a>cart-v1", "b>cart-v1"]);
  });

  test("a URL is asked for the increase over the window", async () => {
    let query;
    const server = createServer(async (request, response) => {
      query = new URLSearchParams(Buffer.concat(await request.toArray()).toString()).get("query");
      response.end(JSON.stringify(answer(series("a", "b"))));
    });
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => void server.close());
    const { graph } = await readInputs([`http://127.0.0.1:${(server.address() as any).port}`], {
      window: 6 * 3600,
    });
    expect(query).toContain("increase(istio_requests_total[6h])");
    expect([...graph.services.keys()].sort()).toEqual(["a", "b"]);
  });
});

describe("bad input", () => {
  test.each([
    ["prose", "\nhello\n", /input, line 2: neither JSON nor istio_requests_total: hello/],
    ["nothing", "", /input, line 1: it is empty/],
    ["other JSON", { name: "x", age: 1 }, /line 1: JSON of no known format, with the keys name, age/],
    [
      "a search in Tempo",
      { traces: [{ traceID: "1", rootServiceName: "a" }] },
      /search in Tempo.*api.traces/,
    ],
    ["an empty answer", { data: [] }, /an empty list/],
    [
      "a failed query",
      { data: null, errors: [{ msg: "trace not found" }] },
      /an error answer: .*trace not found/,
    ],
    ["a missing comma", '[\n {"parent": "a"\n  "child": "b"}\n]', /line 3, column 3: not valid JSON/],
    [
      "a bare word",
      '[\n {"parent": "a",\n  "child": b, "callCount": 1}\n]',
      /line 3, column 12: not valid JSON/,
    ],
    ["a document cut short", '[\n {"parent": "a", "child": "b"},\n {"parent":', /line 3.*ends too early/],
    ["protobuf", Buffer.from([10, 200, 1, 0, 0, 7]), /binary data/],
  ])("%s gets the file, the place and the accepted formats", async (_, content, message) => {
    const refusal = assessContent(content);
    await expect(refusal).rejects.toThrow(message);
    await expect(refusal).rejects.toThrow(/Accepted formats: Jaeger.*Zipkin.*OTLP/);
  });

  test("broken lines are counted, and spoil no other line", async () => {
    const path = saved(
      [lines[0], lines[1].slice(0, 50), "oops", '{"a":[1,', lines[1], lines[2], "{"].join("\n"),
    );
    const result = await assessFiles([path]);
    expect(edgeNames(result)).toEqual(SHOP);
    expect(result.input.skipped).toEqual([
      { reason: "line that is not valid JSON", count: 4, first: `${path}, line 2` },
    ]);
  });

  test("records that lack what is needed are counted by reason", async () => {
    const links = [...dependencyList("a>b a>c:-1 a>d:null"), { parent: "a", child: null }, 7];
    const spans = [span("1", undefined, "", "SERVER"), span("", undefined, "a", "SERVER")];
    const { input } = await assessContent([...links, ...spans]);
    expect(input.skipped.map(({ reason, count }) => `${count} ${reason}`)).toEqual([
      "2 dependency whose callCount is not a positive number",
      "1 dependency without a parent or child",
      "1 record of no known format",
      "1 span without a service name",
      "1 span without a trace id or span id",
    ]);
  });

  test("a gzip file that is cut short is refused by name", async () => {
    const content = gzipSync(text("shop.jaeger.json")).subarray(0, 200);
    await expect(assessContent(content)).rejects.toThrow(/input: unexpected end of file/);
  });

  test("a missing file is named", async () => {
    await expect(readInputs(["nowhere.json"])).rejects.toThrow("nowhere.json: no such file or folder");
  });

  test("input without a call says so", async () => {
    await expect(assessContent([span("1", undefined, "a", "SERVER")])).rejects.toThrow(
      /no call .*1 span, 1 service/,
    );
  });

  test("deep nesting is refused", async () => {
    await expect(assessContent("[".repeat(1e6))).rejects.toThrow(
      /line 1: nested deeper than the limit of 64/,
    );
  });

  test("a small gzip file that unpacks past the limit is refused", async () => {
    const mebibyte = gzipSync(Buffer.alloc(2 ** 20, "x"));
    const content = Buffer.concat([gzipSync('{"data":"'), ...Array(4096).fill(mebibyte)]);
    await expect(assessContent(content)).rejects.toThrow(/larger than the limit of 256 MiB/);
  });

  test("too many services are refused", async () => {
    const list = Array.from({ length: 10_000 }, (_, at) => ({ parent: "a", child: `s${at}` }));
    await expect(assessContent(list)).rejects.toThrow(/limit of 10,000 services/);
  });
});
