/** What Envoy's own stats say of whether the filter is still in the path of requests. Its gauge can outlast it. */

/** The HTTP listeners that are Envoy's or Istio's own, and never run the filter. */
export const OWN_LISTENERS = "admin|agent|stats|async-client|eg-ready-http|eg-stats-http";

const ISTIO_SERVED = /^[ \t]*(?:istiocustom\.)?istio_requests_total[{.].*[:}] (\d+)\s*$/gm;
const ENVOY_SERVED = [
  new RegExp(String.raw`^[ \t]*http\.(?!(?:${OWN_LISTENERS})\.).*\.downstream_rq_total: (\d+)`, "gm"),
  new RegExp(
    String.raw`^[ \t]*envoy_http_downstream_rq_total\{(?!.*prefix="(?:${OWN_LISTENERS})").*\} (\d+)`,
    "gm",
  ),
];
const DRAINING = /listener_manager[._]total_(?:filter_chains|listeners)_draining(?::|\{.*\}) (\d+)/g;

export interface Activity {
  /** HTTP requests that Envoy has served. */
  served: number;
  /** Whether listeners or filter chains that have been replaced are still there, and with them their filters. */
  isDraining: boolean;
}

function totalOf(text: string, ...patterns: RegExp[]): number {
  const matches = patterns.flatMap((pattern) => [...text.matchAll(pattern)]);
  return matches.reduce((total, [, count]) => total + Number(count), 0);
}

export function parseActivity(text: string): Activity {
  return {
    served: totalOf(text, ISTIO_SERVED) || totalOf(text, ...ENVOY_SERVED),
    isDraining: totalOf(text, DRAINING) > 0,
  };
}
