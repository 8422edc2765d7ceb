import { existsSync } from "node:fs";
import { unescape } from "node:querystring";
import { isOutOfAddressSpace, messageOf, UserError } from "../errors.ts";
import { decodeText, readLimited } from "./text.ts";

export interface FetchOptions {
  maxMib: number;
  timeoutSeconds: number;
  headers?: Record<string, string>;
  /** Sent as a POST. */
  form?: URLSearchParams;
}

export interface TextResponse {
  status: number;
  text: string;
}

/** An address as people type it: `localhost:15000` or a whole URL. */
export function parseAddress(address: string): URL {
  const url = URL.parse(address.includes("://") ? address : `http://${address}`);
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  const shown = address.replace(/[^/]*@/, "");
  throw new UserError(`${shown}: not an address. Give HOST:PORT, or a URL with http:// or https://`);
}

/** What to call a URL in messages. A password or a token in it stays out. */
export function displayUrl(url: URL): string {
  return url.origin + url.pathname.replace(/\/$/, "");
}

function basicAuthorization({ username, password }: URL): Record<string, string> {
  if (username === "" && password === "") return {};
  return { authorization: `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString("base64")}` };
}

function networkProblem(error: unknown, timeoutSeconds: number): string {
  if (error instanceof Error && error.name === "TimeoutError") return `no answer in ${timeoutSeconds} s`;
  const cause = (error instanceof Error && error.cause) || error;
  const code = (cause as NodeJS.ErrnoException).code;
  if (code === "ECONNREFUSED") return "connection refused";
  return code === "ENOTFOUND" ? "no such host" : messageOf(cause);
}

/** On a redirect to another server `fetch` drops `authorization`, but would hand over any other secret. */
function holdsOwnHeaders({ headers = {} }: FetchOptions): boolean {
  return Object.keys(headers).some((name) => name.toLowerCase() !== "authorization");
}

/** Fetches text, bounded in size and time. Whatever goes wrong on the way is a UserError that names the URL. */
export async function fetchText(url: URL, options: FetchOptions): Promise<TextResponse> {
  const name = displayUrl(url);
  try {
    const response = await fetch(url.origin + url.pathname + url.search, {
      ...(options.form && { method: "POST", body: options.form }),
      headers: { ...basicAuthorization(url), ...options.headers },
      redirect: holdsOwnHeaders(options) ? "manual" : "follow",
      signal: AbortSignal.timeout(options.timeoutSeconds * 1000),
    });
    const body = response.body ? await readLimited(response.body, name, options.maxMib) : Buffer.alloc(0);
    return { status: response.status, text: decodeText(body) };
  } catch (error) {
    if (error instanceof UserError) throw error;
    const { cause } = error as Error;
    if (isOutOfAddressSpace(cause)) throw cause;
    throw new UserError(`${name}: ${networkProblem(error, options.timeoutSeconds)}`);
  }
}

/** Whether an argument names an admin address. A file of the same name wins. */
export function isAddress(source: string): boolean {
  return /^(\w+:\/\/|([\w.-]+|\[[\da-f:.]+\]):\d+(\/|$))/i.test(source) && !existsSync(source);
}
