import { isMeshJson, isMeshText, type MeshSource, readMeshSource, unreadSource } from "../../mesh/sources.ts";
import { UserError } from "../../errors.ts";
import { parseSample } from "../../metrics/exposition.ts";
import { LIMITS } from "../limits.ts";
import { ACCEPTED_FORMATS, type Sink } from "./format.ts";
import { ISTIO_METRIC } from "./istio-metrics.ts";
import { describeValue, type Problem, readItems, syntaxProblem } from "./json-records.ts";
import { DepthError, type JsonRecord, JsonSplitter, LimitError } from "./json-splitter.ts";

/** A file that is none of ours. Named by the user it is an error; found in a folder it is passed over. */
export class NotUnderstood extends UserError {
  readonly isBroken: boolean;

  constructor(name: string, { line, column, cause, isBroken = false }: Problem) {
    super(`${name}, line ${line}${column ? `, column ${column}` : ""}: ${cause}\n${ACCEPTED_FORMATS}`);
    this.isBroken = isBroken;
  }
}

/** A template or broken YAML. In a folder it is passed over, and what it may set is unknown. */
export class UnreadManifests extends UserError {
  readonly source: MeshSource;

  constructor(name: string, text: string, error: UserError) {
    super(error.message);
    this.source = unreadSource(name, text, error);
  }
}

/** Reading stops after so many records without one that is understood. */
const PATIENCE = 100;

export interface SourceSink extends Sink {
  /** The line that is being read, for the report of skipped records. */
  line: number;
  meshSource(source: MeshSource): void;
}

/** Reads the text of one file, whatever its format, and returns the names of the formats found. */
export class SourceReader {
  readonly #name: string;
  readonly #sink: SourceSink;
  readonly #formats = new Set<string>();
  #firstProblem?: Problem;
  #records = 0;

  constructor(name: string, sink: SourceSink) {
    this.#name = name;
    this.#sink = sink;
  }

  async read(chunks: AsyncIterable<string>): Promise<string[]> {
    let splitter: JsonSplitter | undefined;
    let text = "";
    let isBlank = true;
    try {
      for await (const chunk of chunks) {
        if (!splitter) text += chunk;
        if (isBlank && /\S/.test(chunk)) {
          isBlank = false;
          if (/^\s*[[{]/.test(chunk)) splitter = new JsonSplitter();
        }
        if (splitter) {
          for (const record of splitter.push(text || chunk)) this.#readRecord(record);
          text = "";
        } else {
          this.#checkText(chunk, text.length);
        }
      }
    } catch (error) {
      // None of the known formats comes near that depth.
      if (error instanceof DepthError && this.#formats.size === 0)
        throw new NotUnderstood(this.#name, { line: error.line, cause: error.message });
      if (error instanceof LimitError)
        throw new UserError(`${this.#name}, line ${error.line}: ${error.message}`);
      throw error;
    }
    if (splitter) for (const record of splitter.end()) this.#readRecord(record);
    else this.#readText(text.replace(/\r\n?/g, "\n"));
    if (this.#formats.size === 0) throw this.#notUnderstood();
    return [...this.#formats];
  }

  #readRecord(record: JsonRecord): void {
    this.#sink.line = record.line;
    if (this.#formats.size === 0 && ++this.#records > PATIENCE) throw this.#notUnderstood();
    let value: unknown;
    try {
      value = JSON.parse(record.text);
    } catch (error) {
      const problem = syntaxProblem(record, error);
      // To pass over a whole document would leave a graph that only looks complete.
      if (record.text.includes("\n") && !record.isLine) throw new NotUnderstood(this.#name, problem);
      this.#firstProblem ??= problem;
      return this.#sink.skip("line that is not valid JSON");
    }
    if (isMeshJson(value)) return this.#readManifests(record.text);
    readItems(value, this.#sink, this.#formats);
    if (this.#formats.size === 0) this.#firstProblem ??= { line: record.line, cause: describeValue(value) };
  }

  #checkText(chunk: string, size: number): void {
    if (chunk.includes("\0"))
      throw new NotUnderstood(this.#name, { line: 1, cause: "binary data, not text" });
    if (size > LIMITS.recordMib * 2 ** 20) {
      throw new UserError(`${this.#name}: not JSON, and larger than the limit of ${LIMITS.recordMib} MiB`);
    }
  }

  #readText(text: string): void {
    if (isMeshText(text)) return this.#readManifests(text);
    for (const [index, raw] of text.split("\n").entries()) {
      const line = raw.trim();
      if (line === "") continue;
      this.#firstProblem ??= {
        line: index + 1,
        cause: `neither JSON nor ${ISTIO_METRIC}: ${line.slice(0, 60)}`,
      };
      if (!line.startsWith(ISTIO_METRIC)) continue;
      this.#sink.line = index + 1;
      const sample = parseSample(line);
      if (!sample) this.#sink.skip("line that is not a Prometheus sample");
      if (sample?.name !== ISTIO_METRIC) continue;
      this.#formats.add("prometheus");
      this.#sink.sample(sample);
    }
  }

  #readManifests(text: string): void {
    try {
      const source = readMeshSource(text, this.#name);
      if (source.manifests.length > 0) this.#formats.add("manifests");
      if (source.proxies.length > 0) this.#formats.add("proxy config");
      this.#sink.meshSource(source);
    } catch (error) {
      throw error instanceof UserError ? new UnreadManifests(this.#name, text, error) : error;
    }
  }

  #notUnderstood(): NotUnderstood {
    return new NotUnderstood(this.#name, this.#firstProblem ?? { line: 1, cause: "it is empty" });
  }
}
