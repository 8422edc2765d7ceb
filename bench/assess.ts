/**
 * Time and peak memory of `buckstop assess` on OTLP JSON Lines, at a tenth of the size and at full size.
 * Usage: npm run bench:assess [-- SPANS]
 */
import { spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, rmSync, statSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Assessment } from "../src/assess/index.ts";
import { seededRandom } from "../src/io/random.ts";
import { formatTable } from "../src/io/table.ts";
import { packagePath } from "../src/package.ts";

const SPANS = Number(process.argv[2] ?? 1_000_000);
const [MAX_SECONDS, MAX_MEGABYTES] = [60, 500];
/** Ten times the spans may cost this many times the processor time. */
const MAX_GROWTH = 12;

const [LAYERS, SERVICES_PER_LAYER, ENDPOINTS, CALLEES] = [10, 50, 4, 3];
const SPANS_PER_TRACE = 2 * LAYERS;
const [SERVER, CLIENT] = [2, 3];
/** Like a Collector, the writer sends each service's spans in batches, which scatters every trace. */
const BATCH = 64;

const attributes = (values: Record<string, string>): object[] =>
  Object.entries(values).map(([key, stringValue]) => ({ key, value: { stringValue } }));

function writeTraces(path: string, spans: number): void {
  const random = seededRandom(1);
  const below = (bound: number): number => Math.floor(random() * bound);
  const hex = (words: number): string =>
    Array.from({ length: words }, () =>
      below(2 ** 32)
        .toString(16)
        .padStart(8, "0"),
    ).join("");
  const file = openSync(path, "w");
  const pending = new Map<string, object[]>();
  const flush = (service: string, batch: object[]): void => {
    const resource = { attributes: attributes({ "service.name": service }) };
    writeSync(file, `${JSON.stringify({ resourceSpans: [{ resource, scopeSpans: [{ spans: batch }] }] })}\n`);
    pending.delete(service);
  };

  for (let trace = 0; trace < spans / SPANS_PER_TRACE; trace++) {
    const [traceId, route] = [hex(4), `/v1/items${below(ENDPOINTS)}/{id}`];
    let parentSpanId: string | undefined;
    for (let layer = 0, column = below(SERVICES_PER_LAYER); layer < LAYERS; layer++) {
      const service = `service-${layer}-${column}`;
      const batch = pending.get(service) ?? [];
      for (const kind of [SERVER, CLIENT]) {
        const spanId = hex(2);
        batch.push({
          traceId,
          spanId,
          parentSpanId,
          kind,
          name: `GET ${route}`,
          status: {},
          startTimeUnixNano: `${1767225600000 + trace}000000`,
          endTimeUnixNano: `${1767225600050 + trace}000000`,
          attributes: attributes({
            "http.request.method": "GET",
            "http.route": route,
            "http.response.status_code": "200",
            "url.path": `/v1/items/${trace}`,
          }),
        });
        parentSpanId = spanId;
      }
      pending.set(service, batch);
      if (batch.length >= BATCH) flush(service, batch);
      column = (column + below(CALLEES)) % SERVICES_PER_LAYER;
    }
  }
  for (const [service, batch] of pending) flush(service, batch);
  closeSync(file);
}

const REPORT_USAGE = `data:text/javascript,process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))`;

function measure(folder: string, spans: number) {
  const path = join(folder, "traces.jsonl");
  writeTraces(path, spans);
  const preloads = ["--import", import.meta.resolve("tsx"), "--import", REPORT_USAGE];
  const started = performance.now();
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [...preloads, packagePath("src/cli/main.ts"), "assess", path, "--json"],
    { encoding: "utf8", maxBuffer: 2 ** 28 },
  );
  const seconds = (performance.now() - started) / 1000;
  if (status !== 0) throw new Error(stderr);

  const { input, summary } = JSON.parse(stdout) as Assessment;
  if (input.spans < spans || input.orphans > 0 || summary.today.radius.max !== LAYERS - 1) {
    throw new Error(`The traces were misread: ${JSON.stringify({ input, summary })}`);
  }
  const usage = JSON.parse(stderr.trim().split("\n").at(-1)!) as NodeJS.ResourceUsage;
  const cpuSeconds = (usage.userCPUTime + usage.systemCPUTime) / 1e6;
  return {
    spans,
    fileMegabytes: statSync(path).size / 1e6,
    seconds,
    cpuSeconds,
    megabytes: (usage.maxRSS * 1024) / 1e6,
  };
}

const folder = mkdtempSync(join(tmpdir(), "buckstop-bench-"));
try {
  const [tenth, full] = [measure(folder, SPANS / 10), measure(folder, SPANS)];
  const columns = ["spans", "file MB", "seconds", "CPU seconds", "peak MB"].map((title) => ({
    title,
    align: "right" as const,
  }));
  const rows = [tenth, full].map((run) => [
    run.spans,
    run.fileMegabytes.toFixed(0),
    run.seconds.toFixed(1),
    run.cpuSeconds.toFixed(1),
    run.megabytes.toFixed(0),
  ]);
  console.log(formatTable(columns, rows));

  const checks = [
    ["seconds", full.seconds, MAX_SECONDS],
    ["peak MB", full.megabytes, MAX_MEGABYTES],
    ["growth of CPU time", full.cpuSeconds / tenth.cpuSeconds, MAX_GROWTH],
  ] as const;
  for (const [name, actual, bound] of checks) {
    console.log(`${actual <= bound ? "ok  " : "MISS"} ${name}: ${actual.toFixed(1)}, at most ${bound}`);
    if (actual > bound) process.exitCode = 1;
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
