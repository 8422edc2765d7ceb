/** What the dashboard shows, row by row. */
import { STORM_FROM } from "../../src/fleet/traffic.ts";
import { copyLabel, OF_WORKLOADS, perPod, rate, share, sumBy } from "./promql.ts";
import { BYSTANDERS, TIMEOUTS_ENDING, TRACED_ERRORS } from "./timeouts.ts";

export interface Panel {
  title: string;
  description: string;
  /** PromQL by its legend, or in a table by its column's title. */
  queries: Record<string, string>;
  /** Default: requests a second. */
  unit?: "table" | "count" | "ratio" | "share";
}

const FLEET_WIDE = "Ignores the choice of workloads.";
const ESTIMATED = "Successes at rest are estimates.";
const RECORDED = "Needs the recording rules of alerts.yaml.";
const EDGE = "workload, endpoint, dependency";

const ofWorkloads = (labels: string, counter: string, ...matchers: string[]): string =>
  sumBy(labels, rate(counter, OF_WORKLOADS, ...matchers));
const removed = (mode: string): string =>
  ofWorkloads("workload, mechanism", "retries_removed", `mode="${mode}"`, 'mechanism!="stop_signal"');
const current = (name: string): string => perPod(`buckstop_${name}`, `buckstop_${name}{${OF_WORKLOADS}}`);
const ofEdges = (metric: string): string => current(`edge_${metric}`);

const rootsByEndpoint = sumBy("endpoint, owner", rate("root_errors"));
const behindBystanders = copyLabel(
  `${rootsByEndpoint} and on (owner) ${BYSTANDERS}`,
  "owner",
  "owner",
  "(.+)",
  "a hang behind $1",
);

const OWNERS: Panel[] = [
  {
    title: "Errors at the gateways, by owner",
    description: `The service that caused each error that reached a gateway. Timeouts count for the service at which they end. ${FLEET_WIDE}`,
    queries: {
      "{{owner}}": `${sumBy("owner", rate("root_errors"))} > 0 unless ${BYSTANDERS}`,
      "{{owner}} (timeouts)": TRACED_ERRORS,
    },
  },
  {
    title: "Gateway endpoints reached",
    description: `The ten gateway endpoints with the most errors, each with its owner. ${FLEET_WIDE}`,
    queries: {
      "{{endpoint}} ({{owner}})": `topk(10, (${rootsByEndpoint} unless on (owner) ${BYSTANDERS} or ${behindBystanders}) > 0)`,
    },
  },
  {
    title: "Where timeouts end",
    description: `Calls that timed out to a service that was waiting for no call of its own. It may be waiting for Redis, SQL or anything else over TCP. ${FLEET_WIDE}`,
    queries: { "{{owner}}": TIMEOUTS_ENDING },
  },
  {
    title: "Errors claimed",
    description:
      "Failed requests that a workload answered for itself, by reason. Callers may retry these. Those that failed at rest beside a failed call are left out, since they say nothing of the owner.",
    queries: {
      "{{workload}}: {{reason}}": `${ofWorkloads("workload, reason", "verdicts", 'reason!~"passed|resting"')} > 0`,
    },
  },
];

const AMPLIFICATION: Panel[] = [
  {
    title: "Load over first attempts",
    description: `The requests that a service gets for each that it would get if nobody retried: Envoy, apps or end clients. BuckstopRetryStorm fires from ${STORM_FROM}. ${RECORDED}`,
    queries: { "{{workload}}": sumBy("workload", `buckstop:amplification{${OF_WORKLOADS}}`) },
    unit: "ratio",
  },
  {
    title: "Repeats",
    description: `Retries made by a workload's app code or, at a gateway, by its end clients. ${RECORDED}`,
    queries: {
      "{{workload}} -> {{dependency}}": `${sumBy("workload, dependency", `buckstop:calls:rate5m{${OF_WORKLOADS}} - buckstop:first_calls:rate5m`)} > 0`,
    },
  },
  {
    title: "Attempts per call",
    description: `How much the callers' Envoys multiply the calls to each dependency. 1 means no retries. ${ESTIMATED}`,
    queries: {
      "{{dependency}}": `${ofWorkloads("dependency", "attempts")} / (${ofWorkloads("dependency", "calls")} > 0)`,
    },
    unit: "ratio",
  },
  {
    title: "Errors at the gateways, by hops that retried",
    description: `With one retry a hop, n hops send the owner 2^n requests. A timeout hides the hops below it. ${FLEET_WIDE}`,
    queries: { "{{layers}} hops ({{mode}})": `${sumBy("layers, mode", rate("root_errors"))} > 0` },
  },
];

const TAKEN: Panel[] = [
  {
    title: "Removed",
    description:
      "Retries that enforce vetoed, denied or refused (absorb). Release 0.2.0 counts one for each veto, even on a route without retries.",
    queries: { "{{workload}}: {{mechanism}}": removed("enforce") },
  },
  {
    title: "Would be removed",
    description: "Retries that were made in observe, and that enforce would take away.",
    queries: { "{{workload}}: {{mechanism}}": removed("observe") },
  },
  {
    title: "Refused on arrival",
    description: "Retries that the service's own sidecar answered, or in observe would have.",
    queries: { "{{workload}} ({{mode}})": ofWorkloads("workload, mode", "refused_requests") },
  },
];

const KEPT: Panel[] = [
  {
    title: "Calls saved by a retry",
    description: `By Envoy's retry or the app's. Only these calls can be lost when there are fewer retries. ${ESTIMATED}`,
    queries: { "{{dependency}}": ofWorkloads("dependency", "calls", 'outcome="recovered"') },
  },
  {
    title: "Cures",
    description: `Calls that succeeded on one of Envoy's retries. Lifted: the call had asked for no veto. Denied: enforce would have allowed no retry. ${ESTIMATED}`,
    queries: { "{{dependency}}: {{kind}}": ofWorkloads("dependency, kind", "cures") },
  },
  {
    title: "Lifts",
    description:
      "Calls that kept their retries though the dependency only passed an error on, because such retries were curing.",
    queries: {
      "{{workload}} -> {{dependency}} ({{mode}})": ofWorkloads("workload, dependency, mode", "lifts"),
    },
  },
];

const REST: Panel[] = [
  {
    title: "Requests handled at rest",
    description: "A busy sidecar with no trouble rests, and does the least work. A quiet one never does.",
    queries: {
      "{{workload}}": share(ofWorkloads("workload", "requests_at_rest"), ofWorkloads("workload", "requests")),
    },
    unit: "share",
  },
  {
    title: "Wakes",
    description: "What ended a sidecar's rest.",
    queries: { "{{workload}}: {{kind}}": ofWorkloads("workload, kind", "wakes") },
  },
];

const LINKS: Panel[] = [
  {
    title: "Calls linked to a request",
    description: `The share of calls that carried the baggage token or a trace id. The others can be linked only by time. ${ESTIMATED}`,
    queries: {
      "{{workload}}": share(
        ofWorkloads("workload", "links", 'kind=~"token|trace"'),
        ofWorkloads("workload", "links", 'kind!="time"'),
      ),
    },
    unit: "share",
  },
  {
    title: "Open requests",
    description:
      "On the fullest pod of each workload; none at rest. The errors of requests that find no room are claimed.",
    queries: { "{{workload}}": `max by (workload) (buckstop_ledger_open{${OF_WORKLOADS}})` },
    unit: "count",
  },
  {
    title: "Filters",
    description: "What each workload runs now. The role edge is a gateway's. Inert means a bad config.",
    queries: {
      Pods: `${sumBy("workload, role, mode, version", current("info"))} > 0`,
    },
    unit: "table",
  },
];

const EDGES: Panel[] = [
  {
    title: "Edges",
    description:
      "P is the share of requests that failed when the dependency did, since the pods started. Fail-close from 0.8, fail-open up to 0.2.",
    queries: {
      Samples: sumBy(EDGE, ofEdges("samples_total")),
      P: share(sumBy(EDGE, ofEdges("failures_total")), sumBy(EDGE, ofEdges("samples_total"))),
    },
    unit: "table",
  },
  {
    title: "Recent P",
    description:
      "The moving P that decides blame, averaged over pods. By default an edge is blamed from 0.5.",
    queries: {
      "{{workload}} {{endpoint}} -> {{dependency}}": `avg by (${EDGE}) (${ofEdges("score_permille")}) / 1000`,
    },
    unit: "share",
  },
];

export const ROWS: Record<string, Panel[]> = {
  Owners: OWNERS,
  Amplification: AMPLIFICATION,
  "Retries taken away": TAKEN,
  "Retries kept": KEPT,
  Rest: REST,
  "Link coverage": LINKS,
  Edges: EDGES,
};
