/** What Envoy's router makes of a route's retry policy, its timeout and the request headers that it adds. */
import type { Field } from "../io/field.ts";
import { GRPC_CONDITIONS, NO_RETRIES, type RetryPolicy } from "./retry-policy.ts";

/** Envoy's `retry_policy`, as a user or a control plane writes it. */
export interface WrittenPolicy {
  retries: number;
  conditions: string[];
  /** They count only with the condition `retriable-status-codes`. */
  statuses: string[];
  /** Without any, the condition `retriable-headers` matches nothing. */
  listsHeaders?: boolean;
  perTryTimeout?: Field;
  perTryIdleTimeout?: Field;
}

/** What the router starts from on a route without a policy. A header may add a condition. */
export const UNWRITTEN: WrittenPolicy = { retries: 1, conditions: [], statuses: [] };

/** One change to a request's headers. */
export interface HeaderEdit {
  action: "append" | "set" | "set if absent" | "set if present" | "remove";
  name: string;
  value: Field;
}

export interface RouteSettings {
  /** For all attempts together, in seconds. 0 is none. */
  timeout: number;
  hedges?: boolean;
  /** Those of each level, such as the route and its virtual host, in the order in which the router goes by. */
  edits: HeaderEdit[][];
  headerPrefix?: string;
}

/** As Istio makes one: with no timeout, and no header added. */
export const PLAIN_ROUTE: RouteSettings = { timeout: 0, edits: [] };

export const DEFAULT_ROUTE_TIMEOUT = 15;

/** The request headers by which the router's retries can be changed, after any prefix. */
export const RETRY_HEADER = /\bx-\w+-(max-retries|retry-(grpc-)?on|retriable-(status-codes|header-names))\b/i;

const HTTP_CONDITIONS =
  `5xx gateway-error reset reset-before-request connect-failure refused-stream retriable-4xx
  retriable-status-codes retriable-headers envoy-ratelimited http3-post-connect-failure`.split(/\s+/);

const UNITS: Record<string, number> = { h: 3600, m: 60, s: 1, ms: 1e-3, us: 1e-6, µs: 1e-6, ns: 1e-9 };

/** Of a duration as Go writes it, such as `1m30s`, or as protobuf's `{seconds, nanos}`. */
export function secondsOf(duration: Field): number | undefined {
  if (!duration.present) return undefined;
  const text = duration.text();
  if (text === undefined)
    return (duration.get("seconds").number() ?? 0) + (duration.get("nanos").number() ?? 0) / 1e9;
  const parts = [...text.matchAll(/([\d.]{1,30})([mnuµ]s|[hms])/g)];
  return parts.reduce((sum, [, number, unit]) => sum + Number(number) * UNITS[unit!]!, 0);
}

export function wordsOf(list: string | undefined): string[] {
  return (list ?? "")
    .split(",")
    .map((word) => word.trim())
    .filter((word) => word !== "");
}

export function routerPolicy(written: WrittenPolicy, settings: RouteSettings): RetryPolicy {
  const header = (name: string): string | undefined =>
    valueAfter(settings.edits, `${settings.headerPrefix ?? "x-envoy"}-${name}`);
  const listed = (name: string, known: string[]): string[] =>
    wordsOf(header(name)).filter((word) => known.includes(word));
  const conditions = new Set([
    ...written.conditions.filter((one) => HTTP_CONDITIONS.includes(one) || GRPC_CONDITIONS.includes(one)),
    ...listed("retry-on", HTTP_CONDITIONS),
    ...listed("retry-grpc-on", GRPC_CONDITIONS),
  ]);
  const count = header("max-retries") ?? "";
  const retries = /^\s*\+?\d+\s*$/.test(count) ? Number(count) : written.retries;
  if (retries <= 0 || conditions.size === 0) return NO_RETRIES;

  if (!written.listsHeaders && !header("retriable-header-names")) conditions.delete("retriable-headers");
  const statuses = conditions.delete("retriable-status-codes")
    ? [...written.statuses, ...wordsOf(header("retriable-status-codes")).filter((word) => /^\d+$/.test(word))]
    : [];
  const retryOn = [...conditions, ...new Set(statuses)];
  const perTryTimeout =
    ifInTime(written.perTryTimeout, settings) ?? ifInTime(written.perTryIdleTimeout, settings);
  const hedges = settings.hedges && perTryTimeout !== undefined;
  if (retryOn.length === 0 && !hedges) return NO_RETRIES;
  return { retries, retryOn, ...(perTryTimeout && { perTryTimeout }), ...(hedges && { hedges }) };
}

/** A timeout of 0 is none, and one that is not shorter than the route's never ends an attempt. */
function ifInTime(perTry: Field | undefined, { timeout }: RouteSettings): string | undefined {
  const seconds = (perTry && secondsOf(perTry)) ?? 0;
  if (seconds === 0 || (timeout > 0 && seconds >= timeout)) return undefined;
  return perTry?.text() ?? `${seconds}s`;
}

/** Within a level the router first removes, then looks at what is present, then sets, and last appends. */
function valueAfter(levels: HeaderEdit[][], header: string): string | undefined {
  let value: string | undefined;
  for (const level of levels) {
    const edits = level.filter(({ name }) => name.toLowerCase() === header);
    const textsOf = (...actions: HeaderEdit["action"][]): string[] =>
      edits.filter(({ action }) => actions.includes(action)).flatMap((edit) => edit.value.text() || []);
    if (edits.some(({ action }) => action === "remove")) value = undefined;
    const [set, appended] =
      value === undefined
        ? [textsOf("set"), textsOf("append", "set if absent")]
        : [[value, ...textsOf("set", "set if present")], textsOf("append")];
    value = [...set.slice(-1), ...appended].join(",") || undefined;
  }
  return value;
}

/** The values that these edits give the router's retry headers. */
export function retryHeadersIn(edits: HeaderEdit[][]): Field[] {
  return edits
    .flat()
    .filter(({ name, action }) => action !== "remove" && RETRY_HEADER.test(name))
    .map(({ value }) => value);
}
