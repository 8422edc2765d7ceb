/** The mix of requests. The client, Envoy's routes and the dependency each read their part from here. */

import type { Ending } from "../connection.ts";

export type Behaviour =
  | "succeed"
  | "fail"
  | "fail-once"
  | "fail-grpc"
  | "reset"
  | "cut-short"
  | "hang"
  | "stream"
  | "held-stream"
  | "held-failure";

export interface Kind {
  /** Also the first segment of its path, and the name of its dependency. */
  name: string;
  perMillion: number;
  /** Its share of calm traffic, in which nothing happens that should keep a sidecar awake. */
  perMillionCalm?: number;
  dependency: Behaviour;
  /** How it would end without the filter. */
  endings: Ending[];
  /** Fields of the inbound route, which stands in for the app. */
  app?: object;
  /** Whether every such request must be unclaimed, with its dependency as the owner. */
  isUnclaimed?: boolean;
  /** The caller hangs up after this long. */
  leaveAfterMs?: number;
  /** Its path ends in a word that never recurs, instead of an id. */
  isCrawled?: boolean;
}

const dropping = (...headers: string[]): object => ({ request_headers_to_remove: headers });

/** These stay open until the soak lets them go: one in the middle of its answer, and one before it. */
export const HELD_KINDS: Kind[] = [
  { name: "held-stream", perMillion: 0, dependency: "held-stream", endings: [200] },
  { name: "held-failure", perMillion: 0, dependency: "held-failure", endings: [500], isUnclaimed: true },
];

export const KINDS: Kind[] = [
  { name: "served", perMillion: 759_800, perMillionCalm: 998_000, dependency: "succeed", endings: [200] },
  { name: "recovered", perMillion: 30_000, dependency: "fail-once", endings: [200] },
  { name: "failed", perMillion: 60_000, dependency: "fail", endings: [500], isUnclaimed: true },
  { name: "grpc", perMillion: 20_000, dependency: "fail-grpc", endings: [200], isUnclaimed: true },
  {
    name: "crawled",
    perMillion: 30_000,
    dependency: "fail",
    endings: [500],
    isUnclaimed: true,
    isCrawled: true,
  },
  {
    name: "no-baggage",
    perMillion: 30_000,
    dependency: "fail",
    endings: [500],
    isUnclaimed: true,
    app: dropping("baggage"),
  },
  {
    name: "no-context",
    perMillion: 20_000,
    dependency: "fail",
    endings: [500],
    app: dropping("baggage", "traceparent", "x-request-id"),
  },
  {
    name: "own-failure",
    perMillion: 20_000,
    perMillionCalm: 1000,
    dependency: "succeed",
    endings: [501],
    app: { route: undefined, direct_response: { status: 501 } },
  },
  { name: "reset", perMillion: 10_000, dependency: "reset", endings: [503], isUnclaimed: true },
  // If the reset overtakes the response's headers, Envoy answers in their place.
  { name: "cut-short", perMillion: 5_000, dependency: "cut-short", endings: ["broken", 502, 503] },
  {
    name: "abandoned",
    perMillion: 7_500,
    dependency: "hang",
    endings: [504],
    app: { route: { cluster: "outbound", timeout: "0.05s" } },
  },
  {
    name: "caller-left",
    perMillion: 7_500,
    perMillionCalm: 1000,
    dependency: "hang",
    endings: ["broken"],
    leaveAfterMs: 50,
  },
  { name: "long-stream", perMillion: 200, dependency: "stream", endings: [200] },
  ...HELD_KINDS,
];

/** For a number from 0 to 1. */
export function kindAt(share: number, isCalm: boolean): Kind {
  let left = share * 1_000_000;
  return (
    KINDS.find((kind) => (left -= isCalm ? (kind.perMillionCalm ?? 0) : kind.perMillion) < 0) ?? KINDS[0]!
  );
}
