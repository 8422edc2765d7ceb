/** The sentences that say where each edge's retries come from, and what could not be read. */
import { groupBy } from "../../io/collections.ts";
import { formatNames, plural } from "../format.ts";
import type { Edge } from "../graph.ts";
import type { EdgePolicy } from "./policies.ts";

type Call = EdgePolicy & { edge: Edge };

/** Counts edges between services, as the rest of the output does. */
function edgesOf(calls: Call[]): string {
  const pairs = new Set(calls.map(({ edge }) => `${edge.from.service.name}\0${edge.to.service.name}`));
  return plural(pairs.size, "edge");
}

const retriesOf = ({ retries }: Call): string => `${retries} ${retries === 1 ? "retry" : "retries"}`;

function aboutIstio(edges: string, { istioVersion }: Call): string {
  const policy =
    istioVersion !== undefined && istioVersion <= 23
      ? "2 retries of a 503 or a gRPC error"
      : "no retry of an HTTP error, 2 of a gRPC error or where the protocol is unknown";
  const whose = istioVersion === undefined ? "Istio's default" : `The default of Istio 1.${istioVersion}`;
  return `${whose} holds on ${edges}: ${policy}.`;
}

const SOURCES: Record<EdgePolicy["source"], (edges: string, first: Call) => string> = {
  assumed: (edges, first) =>
    `${retriesOf(first)} assumed on ${edges}. Give Istio manifests or --retries N to change that.`,
  "--retries": (edges, first) => `${retriesOf(first)} on ${edges}, from --retries.`,
  route: (edges) =>
    `Routes in the manifests set the retries on ${edges}; of several routes, the most counts.`,
  "mesh default": (edges) => `The mesh's defaultHttpRetryPolicy sets the retries on ${edges}.`,
  "Istio default": aboutIstio,
  "not HTTP": (edges) => `No retries on ${edges} to datastores, which Envoy passes on as TCP.`,
};

export function unknownPolicyNotes(calls: Call[]): string[] {
  const doubts = calls.flatMap((call) => call.unknown.map((unknown) => ({ call, ...unknown })));
  return [...groupBy(doubts, ({ reason }) => reason)].map(([reason, group]) => {
    const objects = formatNames([...new Set(group.map(({ what }) => what))]);
    return `The retries on ${edgesOf(group.map(({ call }) => call))} are unknown. ${objects}: ${reason}.`;
  });
}

export function policyNotes(calls: Call[]): string[] {
  const bySource = groupBy(calls, ({ source }) => source);
  return Object.entries(SOURCES).flatMap(([source, describe]) => {
    const group = bySource.get(source as EdgePolicy["source"]);
    return group ? describe(edgesOf(group), group[0]) : [];
  });
}
