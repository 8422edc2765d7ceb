import { z } from "zod";
import { UserError } from "../errors.ts";
import { displayUrl, fetchText, parseAddress } from "../io/http.ts";
import { parseValue, type Sample } from "./exposition.ts";

const MAX_ANSWER_MIB = 256;
const TIMEOUT_SECONDS = 120;

const Answer = z.discriminatedUnion("status", [
  z.object({ status: z.literal("error"), error: z.string() }),
  z.object({
    status: z.literal("success"),
    data: z.object({
      resultType: z.literal("vector"),
      result: z.array(
        z.object({ metric: z.record(z.string(), z.string()), value: z.tuple([z.number(), z.string()]) }),
      ),
    }),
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
  readonly #queryUrl: URL;
  readonly #headers: Record<string, string>;

  /** `address` may hold a path prefix, and a user and password. `token` is sent as a bearer token. */
  constructor(address: string, token = process.env.BUCKSTOP_PROMETHEUS_TOKEN) {
    const url = parseAddress(address);
    // People paste the address of the web page, or of the API itself.
    url.pathname = url.pathname.replace(/(\/graph|(\/api\/v1)?(\/query)?)\/*$/, "");
    this.name = displayUrl(url);
    url.pathname = `${url.pathname.replace(/\/$/, "")}/api/v1/query`;
    this.#queryUrl = url;
    this.#headers = token?.trim() ? { authorization: `Bearer ${token.trim()}` } : {};
    if (/[^\x21-\x7e]/.test(token?.trim() ?? "")) {
      throw new UserError("The Prometheus token holds a space, a line break or a character outside ASCII.");
    }
  }

  /** Runs an instant query that gives a vector. A sample's name is "" where the query drops it. */
  async query(promql: string, at?: Date): Promise<Sample[]> {
    const form = new URLSearchParams({ query: promql, ...(at && { time: at.toISOString() }) });
    const { status, text } = await fetchText(this.#queryUrl, {
      form,
      headers: this.#headers,
      maxMib: MAX_ANSWER_MIB,
      timeoutSeconds: TIMEOUT_SECONDS,
    });
    if (status === 401 || status === 403) {
      throw new UserError(
        `${this.name}: access denied (HTTP ${status}). ` +
          "Put a user and password in the URL, or a bearer token in BUCKSTOP_PROMETHEUS_TOKEN.",
      );
    }
    const answer = parseAnswer(text);
    if (!answer)
      throw new UserError(`${this.name}: not an answer of Prometheus's query API (HTTP ${status})`);
    if (answer.status === "error") throw new UserError(`${this.name}: ${answer.error}\nThe query: ${promql}`);
    return answer.data.result.map(({ metric: { __name__: name = "", ...labels }, value: [, value] }) => ({
      name,
      labels,
      value: parseValue(value) ?? NaN,
    }));
  }
}

/** Text as a PromQL string literal. */
export function quote(text: string): string {
  return JSON.stringify(text);
}
