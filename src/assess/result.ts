/** The output of `buckstop assess --json`. */
import type { EdgeClass } from "../metrics/edge-class.ts";
import type { Impact } from "./analysis/estimate.ts";
import type { InstallStep } from "./analysis/install-order.ts";
import type { Summary } from "./analysis/survey.ts";
import type { InputSummary } from "./read/inputs.ts";

export interface Comparison<T> {
  /** With the filter nowhere. */
  today: T;
  /** With the filter everywhere, under the default preset. The tables call it "with buckstop". */
  adaptive: T;
  /** The same on the services given as `covered`, if any were. The tables call it "as covered". */
  adaptiveCovered?: T;
  /** With the filter everywhere, under the preset `ownership`. */
  buckstop: T;
  /** The same on the services given as `covered`. */
  covered?: T;
}

/** Its radius and its load factor are each the highest of any outage, so they may come from two. */
export interface RootResult extends Comparison<Impact> {
  service: string;
  /** Null where the input names only services. */
  endpoint: string | null;
  /** The services on a path with today's radius, from the root to the one that fails. */
  worstPath: string[];
  /** The figures of that one outage. Null if the root calls no other service. */
  outage: (Comparison<Impact> & { service: string }) | null;
}

/** Its figures are those of its own outage, over the traffic of all roots. */
export interface ServiceResult extends Comparison<Impact> {
  name: string;
  /** Known only from its callers. */
  inferred: boolean;
  /** How many roots lead to it. */
  roots: number;
  /** The mean number of hops from a root, over its requests. Null if no root leads to it. */
  depth: number | null;
  worstPath: string[];
}

export interface EdgeResult {
  from: string;
  to: string;
  calls: number;
  /** `cut` is a call that was left out because it closes a cycle. */
  kind: "call" | "queue" | "cut";
  /** Envoy's: the most on any of its endpoints. */
  retries: number;
  /** The same for those in app code. */
  appRetries: number;
  /** What may add to either, and could not be read. */
  unknown: string[];
  /** What errors in the traces show, `unknown` if its endpoints differ, and null without enough errors. */
  class: EdgeClass | null;
}

export interface OutageRun {
  name: string;
  /** Requests at the failing service over those in health, less 1. Null if the run was capped. */
  extraLoad: number | null;
  /** The same over all the services that lead to it. */
  extraMeshLoad: number | null;
  /** Requests that the mesh did not receive, against plain retries. */
  retriesPrevented: number | null;
  /** The share of the requests sent that succeeded. */
  served: number | null;
  /** The storm ran away, and the run was stopped when the services had received this many requests. */
  cappedAt?: number;
}

export interface OutageResult {
  service: string;
  rate: number;
  /** How many services were modelled: the failing one, and those that lead to it. */
  services: number;
  /** Requests that were sent and counted in each run. */
  requests: number;
  /** The requests that the failing service gets from them in health. */
  healthyLoad: number;
  runs: OutageRun[];
}

/** Counts of the edges that are calls, to tell how much the figures rest on the input. */
export interface Evidence {
  edges: number;
  /** Those on which errors in the traces show whether the caller fails with the call. */
  withErrors: number;
  /** Those whose retries follow from manifests or from the protocol. */
  withPolicy: number;
}

export interface Assessment {
  version: 1;
  /** Counts. An edge is a pair of services. */
  graph: { services: number; edges: number; endpoints: number; roots: number };
  input: InputSummary;
  evidence: Evidence;
  /** What the input leaves open, in sentences. With any, today's figures are lower bounds. */
  unknown: string[];
  /** What the figures rest on, the sentences of `unknown` included. */
  assumptions: string[];
  notHelped: string[];
  summary: Comparison<Summary>;
  /** The largest radius first. */
  roots: RootResult[];
  /** The most exposed first. */
  services: ServiceResult[];
  edges: EdgeResult[];
  /** Under the preset `ownership`. */
  installOrder: InstallStep[];
  adaptiveInstallOrder: InstallStep[];
  outage?: OutageResult;
  /** What the filter costs in requests served: the most exposed service fails half of its attempts. */
  trial?: OutageResult;
}
