import { z } from "zod";
import { UserError } from "../errors.ts";
import { displayUrl, fetchText, parseAddress } from "../io/http.ts";
import { parseValue, type Sample } from "./exposition.ts";
import { requestHeaders, TOKEN_VARIABLE, withoutValues } from "./request-headers.ts";

const MAX_ANSWER_MIB = 256;
const TIMEOUT_SECONDS = 120;

const Point = z.tuple([z.number(), z.string()]);
const Metric = z.record(z.string(), z.string());
const Vector = z.object({
  resultType: z.literal("vector"),
  result: z.array(z.object({ metric: Metric, value: Point })),
});
const Matrix = z.object({
  resultType: z.literal("matrix"),
  result: z.array(z.object({ metric: Metric, values: z.array(Point) })),
});

const Answer = z.discriminatedUnion("status", [
  z.object({ status: z.literal("error"), error: z.string() }),
  z.object({
    status: z.literal("success"),
    data: z.unknown(),
    warnings: z.array(z.string()).nullish(),
    /** VictoriaMetrics' way to say that some of its stores did not answer. */
    isPartial: z.boolean().optional(),
  }),
]);

function parseAnswer(text: string): z.infer<typeof Answer> | undefined {
  try {
    return Answer.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** A client of Prometheus's query API, which Thanos, Mimir and VictoriaMetrics also serve. */
export class Prometheus {
  /** The server's URL without credentials, for messages. */
  readonly name: string;
  readonly #url: URL;
  readonly #headers: Record<string, string>;
  readonly #warnings = new Set<string>();

  /**
   * `address` may hold a path prefix, and a user and password. `headers` are "Name: value", and are sent with
   * those from the environment.
   */
  constructor(address: string, { headers = [] }: { headers?: readonly string[] } = {}) {
    this.#url = parseAddress(address);
    // People paste the address of the web page, or of the API itself.
    this.#url.pathname = this.#url.pathname.replace(/(\/graph|(\/api\/v1)?(\/query)?)\/*$/, "");
    this.name = displayUrl(this.#url);
    this.#headers = requestHeaders(headers);
  }

  /** What the server has warned of so far, each once. Thanos marks a partial answer so. */
  get warnings(): string[] {
    return [...this.#warnings].map((warning) => `${this.name}: ${warning}`);
  }

  /** Runs an instant query that gives a vector. A sample's name is "" where the query drops it. */
  async query(promql: string, at?: Date): Promise<Sample[]> {
    const { result } = await this.#ask("query", promql, at ? { time: at.toISOString() } : {}, Vector);
    return result.map(({ metric: { __name__: name = "", ...labels }, value: [, value] }) => ({
      name,
      labels,
      value: parseValue(value) ?? NaN,
    }));
  }

  /** The values of a query that gives one series, at `steps` times that end at `end`. A gap is undefined. */
  async history(
    promql: string,
    end: Date,
    stepSeconds: number,
    steps: number,
  ): Promise<(number | undefined)[]> {
    const start = end.getTime() / 1000 - (steps - 1) * stepSeconds;
    const range = { start: start.toFixed(3), end: end.toISOString(), step: String(stepSeconds) };
    const { result } = await this.#ask("query_range", promql, range, Matrix);
    // Query frontends move the times to multiples of the step.
    const points = new Map(
      result[0]?.values.map(([time, value]) => [Math.round((time - start) / stepSeconds), parseValue(value)]),
    );
    return Array.from({ length: steps }, (_, index) => points.get(index));
  }

  async #ask<Data>(api: string, query: string, times: Record<string, string>, shape: z.ZodType<Data>) {
    const url = new URL(this.#url);
    url.pathname = `${url.pathname.replace(/\/$/, "")}/api/v1/${api}`;
    const { status, text } = await fetchText(url, {
      form: new URLSearchParams({ query, ...times }),
      headers: this.#headers,
      maxMib: MAX_ANSWER_MIB,
      timeoutSeconds: TIMEOUT_SECONDS,
    });
    if (status === 401 || status === 403) {
      throw new UserError(
        `${this.name}: access denied (HTTP ${status}). Put a user and password in the URL, a bearer token in ` +
          `${TOKEN_VARIABLE}, or a tenant in --header "X-Scope-OrgID: TENANT".`,
      );
    }
    if (status >= 300 && status < 400) {
      throw new UserError(
        `${this.name}: redirects (HTTP ${status}), and headers are not sent on. Give the address it leads to.`,
      );
    }
    const answer = parseAnswer(text);
    if (answer?.status === "error") {
      throw new UserError(`${this.name}: ${withoutValues(answer.error, this.#headers)}\nThe query: ${query}`);
    }
    const data = shape.safeParse(answer?.data).data;
    if (!answer || !data) {
      throw new UserError(`${this.name}: not an answer of Prometheus's query API (HTTP ${status})`);
    }
    for (const warning of answer.warnings ?? []) this.#warnings.add(withoutValues(warning, this.#headers));
    if (answer.isPartial) this.#warnings.add("the answer is partial");
    return data;
  }
}

/** Text as a PromQL string literal. */
export function quote(text: string): string {
  return JSON.stringify(text);
}

/** A matcher for a label that has exactly one of some values. */
export function oneOf(label: string, values: readonly string[]): string {
  const literals = [...new Set(values)].map((value) => value.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&"));
  return `${label}=~${quote(literals.join("|"))}`;
}
