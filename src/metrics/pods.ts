/** Tells pods apart in the stats of several, so that one whose sidecar runs no filter is not passed over. */
import { type Activity, parseActivity } from "./envoy-activity.ts";
import { parseEnvoyStats, toLines } from "./envoy-stats.ts";
import type { Sample } from "./exposition.ts";
import { fromIstioStats } from "./istio-services.ts";

export const HOW_TO_RETRY_DOWNLOAD =
  "A sidecar runs no filter if no object selects its pod, or for up to 30 minutes after a failed download of the " +
  "module.\nTo make it try again, restart the pod, or run:\n" +
  '  kubectl annotate istio-io --all-namespaces --selector app.kubernetes.io/name=buckstop --overwrite buckstop/retry="$(date +%s)"';

/** What `echo "# $pod"` prints for a name from `kubectl get pods -o name`. */
const POD_LINE = /^[ \t]*# ?(pod\/\S+)[ \t]*$/m;
/** Every Envoy reports this once. */
const LIVE_LINE = /^[ \t]*(?:server\.live:|envoy_server_live[{ ])/m;
const IS_ENVOY = /server[._]live/;
const INFO_LINE = /;\.;info:|buckstop_info[{ ]/;

export interface PodStats extends Activity {
  samples: Sample[];
  /** Which workload is behind which Service, by Istio's own metrics. */
  joins: Sample[];
  /** Pods with Envoy's stats and none of the filter's. */
  withoutFilter: string[];
  /** Named pods with no stats at all, as when `kubectl exec` failed. */
  silent: string[];
}

/** Without names, pods can only be counted. Envoy sorts its stats, so the filter's come after `server.live`. */
function unnamedWithoutFilter(text: string, source: string): string[] {
  const isFiltered = text.split(LIVE_LINE).map((part) => INFO_LINE.test(part));
  const pods = isFiltered.length - 1;
  if (pods < 2 || isFiltered.filter(Boolean).length >= pods) return [];
  return isFiltered.slice(1).flatMap((is, index) => (is ? [] : `pod ${index + 1} of ${pods} in ${source}`));
}

export function parsePodStats(text: string, source: string): PodStats {
  const [first = "", ...named] = text.split(POD_LINE);
  const unnamed = toLines(first, source);
  const texts = [unnamed];
  const samples = [parseEnvoyStats(unnamed, source)];
  const withoutFilter = unnamedWithoutFilter(unnamed, source);
  const silent: string[] = [];
  if (samples[0]!.length === 0 && withoutFilter.length === 0 && IS_ENVOY.test(unnamed))
    withoutFilter.push(source);

  for (let index = 0; index < named.length; index += 2) {
    const pod = named[index]!;
    const own = toLines(named[index + 1]!.slice(1), `${source}, ${pod}`);
    texts.push(own);
    samples.push(parseEnvoyStats(own, `${source}, ${pod}`));
    if (samples.at(-1)!.length === 0) (IS_ENVOY.test(own) ? withoutFilter : silent).push(pod);
  }
  const all = texts.join("\n");
  return {
    samples: samples.flat(),
    joins: fromIstioStats(all),
    withoutFilter,
    silent,
    ...parseActivity(all),
  };
}
