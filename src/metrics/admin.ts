/** Asks an Envoy's admin address. */
import { UserError } from "../errors.ts";
import { displayUrl, fetchText, parseAddress } from "../io/http.ts";

export const MAX_STATS_MIB = 256;
const LIMITS = { maxMib: MAX_STATS_MIB, timeoutSeconds: 10 };
const WANTED_STATS = "buckstop|^server.live$|istio_requests_total|downstream_rq_total$|_draining$";
const WASM_FILTER = "envoy.extensions.filters.http.wasm.v3.Wasm";

export async function fetchStats(address: string): Promise<string> {
  const url = parseAddress(address);
  // Plain /stats needs no stats tags. Istio's ports 15020 and 15090 serve only /stats/prometheus.
  const paths = url.pathname === "/" ? [`/stats?filter=${WANTED_STATS}`, "/stats/prometheus"] : [url.href];
  let status = 0;
  for (const path of paths) {
    const response = await fetchText(new URL(path, url), LIMITS);
    if (response.status === 200) return response.text;
    status = response.status;
  }
  throw new UserError(
    `${displayUrl(url)}: HTTP ${status} instead of Envoy's stats. If this is a Prometheus, give it to --prometheus.`,
  );
}

/** Whether a listener that takes new connections has a Wasm filter. Undefined if the address does not say. */
export async function hasWasmFilter(address: string): Promise<boolean | undefined> {
  for (const query of ["resource=static_listeners", "resource=dynamic_listeners&mask=active_state"]) {
    const dump = await fetchText(new URL(`/config_dump?${query}`, parseAddress(address)), LIMITS).catch(
      () => undefined,
    );
    if (dump?.status !== 200) return undefined;
    if (dump.text.includes(WASM_FILTER)) return true;
  }
  return false;
}
