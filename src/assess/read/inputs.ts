import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import type { MeshSource } from "../../mesh/sources.ts";
import { UserError } from "../../errors.ts";
import { Prometheus } from "../../metrics/prometheus.ts";
import { formatWindow } from "../../metrics/window.ts";
import { displayName, fileError } from "../../io/text.ts";
import { CallGraph } from "../graph.ts";
import { SpanStore } from "../traces/store.ts";
import { addTraces } from "../traces/to-graph.ts";
import { ACCEPTED_FORMATS } from "./format.ts";
import { guessProtocols } from "./guess-protocols.ts";
import { ISTIO_METRIC, istioQuery, IstioTraffic } from "./istio-metrics.ts";
import { addSkipped, HARMLESS, type Skipped } from "./skipped.ts";
import { NotUnderstood, SourceReader, type SourceSink, UnreadManifests } from "./source.ts";
import { streamText } from "./text-stream.ts";

export interface InputSummary {
  sources: { name: string; formats: string[] }[];
  spans: number;
  traces: number;
  /** Spans whose parent is in no input. They are used. */
  orphans: number;
  skipped: Skipped[];
  /** When the first span and the last began, in ISO 8601. */
  period?: { from: string; to: string };
  /** What a Prometheus warned of, such as a partial answer. */
  warnings: string[];
}

export interface Inputs {
  graph: CallGraph;
  meshSources: MeshSource[];
  summary: InputSummary;
}

export interface ReadOptions {
  /** How many seconds back to ask Prometheus. Default: an hour. */
  window?: number;
  /** For Prometheus, each as "Name: value". */
  headers?: string[];
}

/** Pages for people often quote a manifest. */
const PROSE = /\.(md|mdx|markdown|rst|adoc|html?)$/i;

async function filesIn(folder: string): Promise<string[]> {
  const names = (await readdir(folder, { recursive: true })).filter((name) => !/(^|[\\/])\./.test(name));
  const files: string[] = [];
  for (const path of names.sort().map((name) => join(folder, name))) {
    if ((await stat(path).catch(() => undefined))?.isFile()) files.push(path);
  }
  return files;
}

class Collector {
  readonly #graph = new CallGraph();
  readonly #spans = new SpanStore();
  readonly #traffic = new IstioTraffic();
  readonly #meshSources: MeshSource[] = [];
  readonly #sources: InputSummary["sources"] = [];
  readonly #skipped: Skipped[] = [];
  readonly #warnings: string[] = [];

  async readPath(path: string): Promise<void> {
    try {
      if (path !== "-" && (await stat(path)).isDirectory()) await this.#readFolder(path);
      else await this.#readFile(path);
    } catch (error) {
      throw fileError(path, error);
    }
  }

  async query(address: string, window: string, headers?: string[]): Promise<void> {
    const prometheus = new Prometheus(address, { headers });
    const samples = await prometheus.query(istioQuery(window));
    this.#warnings.push(...prometheus.warnings);
    if (samples.length === 0) {
      throw new UserError(
        [
          `${prometheus.name}: no ${ISTIO_METRIC} in the last ${window}. Try a longer --window.`,
          ...prometheus.warnings,
        ].join("\n"),
      );
    }
    await this.#readSource(prometheus.name, (sink) => {
      for (const sample of samples) sink.sample(sample);
      return ["prometheus"];
    });
  }

  finish(): Inputs {
    const { repeated, looped, orphans, nameless } = addTraces(this.#graph, this.#spans);
    this.#traffic.addTo(this.#graph);
    guessProtocols(this.#graph);
    const skipped = this.#skipped;
    addSkipped(skipped, { reason: HARMLESS.repeatedSpan, count: repeated });
    addSkipped(skipped, { reason: "span in or under a loop of parents", count: looped });
    addSkipped(skipped, { reason: "client span whose callee has no span and no name", count: nameless });
    const { size: spans, traceCount: traces, period } = this.#spans;
    return {
      graph: this.#graph,
      meshSources: this.#meshSources,
      summary: { sources: this.#sources, spans, traces, orphans, skipped, period, warnings: this.#warnings },
    };
  }

  async #readFolder(folder: string): Promise<void> {
    const before = this.#sources.length;
    let refusal: UserError | undefined;
    for (const path of await filesIn(folder)) {
      const skip = (reason: string): void => addSkipped(this.#skipped, { reason, count: 1, first: path });
      try {
        if (PROSE.test(path)) skip(HARMLESS.foreignFile);
        else await this.#readFile(path);
      } catch (error) {
        if (error instanceof UnreadManifests) this.#meshSources.push(error.source);
        else if (!(error instanceof NotUnderstood)) throw fileError(path, error);
        refusal ??= error;
        skip(
          error instanceof NotUnderstood && error.isBroken
            ? "JSON file that cannot be read"
            : HARMLESS.foreignFile,
        );
      }
    }
    if (this.#sources.length === before)
      throw refusal ?? new UserError(`${folder}: holds no file to read\n${ACCEPTED_FORMATS}`);
  }

  #readFile(path: string): Promise<void> {
    const name = displayName(path);
    return this.#readSource(name, (sink) => new SourceReader(name, sink).read(streamText(path)));
  }

  async #readSource(name: string, read: (sink: SourceSink) => Promise<string[]> | string[]): Promise<void> {
    const skipped: Skipped[] = [];
    const skip = (reason: string | undefined): void => {
      if (reason)
        addSkipped(skipped, { reason, count: 1, first: sink.line ? `${name}, line ${sink.line}` : name });
    };
    const sink: SourceSink = {
      line: 0,
      skip,
      span: (span) => skip(this.#spans.add(span)),
      sample: (sample) => skip(this.#traffic.add(sample)),
      meshSource: (source) => this.#meshSources.push(source),
      dependency: (caller, callee, calls) => {
        this.#graph.addCalls(this.#graph.endpoint(caller), this.#graph.endpoint(callee), calls);
      },
    };
    this.#sources.push({ name, formats: await read(sink) });
    for (const entry of skipped) addSkipped(this.#skipped, entry);
  }
}

/** Reads files, folders, "-" for standard input, and Prometheus URLs into one call graph. */
export async function readInputs(
  paths: string[],
  { window = 3600, headers }: ReadOptions = {},
): Promise<Inputs> {
  const collector = new Collector();
  for (const path of new Set(paths)) {
    await (/^https?:\/\//i.test(path)
      ? collector.query(path, formatWindow(window), headers)
      : collector.readPath(path));
  }
  return collector.finish();
}
