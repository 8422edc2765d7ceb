/** The sentences that say where each edge's retries come from, and what could not be read. */
import { groupBy } from "../../io/collections.ts";
import { ISTIO } from "../../mesh/versions.ts";
import { formatNames, plural } from "../format.ts";
import type { Edge } from "../graph.ts";
import type { EdgePolicy } from "./policies.ts";

type Call = EdgePolicy & { edge: Edge };
type Calls = [Call, ...Call[]];

/** Counts edges between services, as the rest of the output does. */
function edgesOf(calls: Call[]): string {
  const pairs = new Set(calls.map(({ edge }) => `${edge.from.service.name}\0${edge.to.service.name}`));
  return plural(pairs.size, "edge");
}

const asRead = ({ retries, uncounted }: Call): number => retries + uncounted;
const countOf = (retries: number): string => `${retries} ${retries === 1 ? "retry" : "retries"}`;
const retriesOf = (call: Call): string => countOf(asRead(call));

function aboutIstio(edges: string, calls: Calls): string {
  const { version, showsMeshConfig } = calls[0].istio ?? {};
  const retries503 = calls.some((call) => call.edge.protocol === "http" && asRead(call) > 0);
  const policy = calls.every((call) => call.edge.waypoint && asRead(call) === 0)
    ? "a waypoint retries none of their errors"
    : retries503 || (version ?? Infinity) <= ISTIO.lastToRetry503
      ? "2 retries of a 503 or a gRPC error"
      : "no retry of an HTTP error, 2 of a gRPC error or where the protocol is unknown";
  const whose = version === undefined ? "Istio's default" : `The default of Istio 1.${version}`;
  const unless = showsMeshConfig ? "" : " The mesh config, which can set another, is not among the inputs.";
  return `${whose} holds on ${edges}: ${policy}.${unless}`;
}

const SOURCES: Record<EdgePolicy["source"], (edges: string, calls: Calls) => string> = {
  assumed: (edges, [first]) =>
    `${retriesOf(first)} assumed on ${edges}. Give Istio manifests or --retries N to change that.`,
  "--retries": (edges, [first]) => `${retriesOf(first)} on ${edges}, from --retries.`,
  route: (edges) =>
    `Routes in the manifests set the retries on ${edges}; of several routes, the most counts.`,
  "mesh default": (edges) => `The mesh's defaultHttpRetryPolicy sets the retries on ${edges}.`,
  "Istio default": aboutIstio,
  "proxy config": (edges) =>
    `The proxies' own config sets the retries on ${edges}; of several routes, the most counts.`,
  "no proxy": (edges) => `No retries on ${edges}, which no proxy routes as HTTP.`,
  "not HTTP": (edges) =>
    `Envoy makes no retries on ${edges} to datastores or over TLS, which it passes on as TCP.`,
};

function aboutLimits(calls: Call[]): string[] {
  const limited = calls.filter(({ limitedBy, retries }) => limitedBy.length > 0 && retries > 0);
  const limits = formatNames([...new Set(limited.flatMap(({ limitedBy }) => limitedBy))]);
  return limited.length === 0
    ? []
    : [
        `Concurrent retries are capped on ${edgesOf(limited)}, by ${limits}. The figures leave that out: it lowers them only when many calls fail at once.`,
      ];
}

function aboutUncounted(calls: Call[]): string[] {
  const lowered = calls.filter(({ uncounted }) => uncounted > 0);
  const most = lowered.reduce((count, { uncounted }) => Math.max(count, uncounted), 0);
  return most === 0
    ? []
    : [
        `The figures leave out up to ${countOf(most)} on ${edgesOf(lowered)}, which what is unknown may take away.`,
      ];
}

export function unknownPolicyNotes(calls: Call[]): string[] {
  const doubts = calls.flatMap((call) => call.unknown.map((unknown) => ({ call, ...unknown })));
  return [...groupBy(doubts, ({ reason }) => reason)].map(([reason, group]) => {
    const objects = formatNames([...new Set(group.map(({ what }) => what))]);
    return `The retries on ${edgesOf(group.map(({ call }) => call))} are unknown. ${objects}: ${reason}.`;
  });
}

export function policyNotes(calls: Call[]): string[] {
  const bySource = groupBy(calls, ({ source }) => source);
  const sources = Object.entries(SOURCES).flatMap(([source, describe]) => {
    const group = bySource.get(source as EdgePolicy["source"]);
    return group ? describe(edgesOf(group), group) : [];
  });
  return [...sources, ...aboutUncounted(calls), ...aboutLimits(calls)];
}
