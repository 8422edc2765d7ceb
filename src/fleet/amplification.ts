/** What retries make of one service's load, and who makes them. */
import { callsOf, type Hop, SUCCESSFUL } from "./hop.ts";
import { clamp, sum } from "./metrics.ts";
import type { Traffic } from "./traffic.ts";

/** A workload is named for retries from this share of its failed attempts. */
const NOTABLE = 0.1;

export interface Amplification {
  /** `requests` over `firstAttempts`. */
  factor: number;
  /** The requests that it got. */
  requests: number;
  /** Those that it would have got if nobody retried. */
  firstAttempts: number;
  /** The share of `requests` that failed. */
  failing: number;
  /** The workloads on the way to it whose Envoy retries, whose app does, and the gateways whose end clients do. */
  retriedBy: { envoy: string[]; apps: string[]; clients: string[] };
}

export const rounded = (factor: number): number => Math.round(100 * factor) / 100;

/** Every hop with failed attempts from which a service can be reached, the nearest first. */
function failingHopsAbove(service: string, { graph }: Traffic): Hop[] {
  const [services, hops] = [new Set([service]), new Set<Hop>()];
  for (const callee of services) {
    for (const hop of graph.into(callee).filter((one) => one.attempts() > one.calls(...SUCCESSFUL))) {
      if (hop.relay) hops.add(hop.relay.hop);
      hops.add(hop);
      services.add(hop.caller);
    }
  }
  return [...hops];
}

export function factorOf(service: string, traffic: Traffic): number | null {
  const { received, first } = traffic.loadOn(service);
  return first > 0 ? rounded(received / first) : null;
}

export function findAmplification(service: string, traffic: Traffic): Amplification | null {
  const factor = factorOf(service, traffic);
  if (factor === null) return null;
  const { received, first, failed } = traffic.loadOn(service);
  const hops = failingHopsAbove(service, traffic);
  const isAtGateway = (hop: Hop): boolean => traffic.graph.workload(hop.caller).proxy === "gateway";
  const callers = (among: Hop[], retriesOf: (hop: Hop) => number): string[] => {
    const retrying = among.filter(
      (hop) => retriesOf(hop) >= NOTABLE * (hop.attempts() - hop.calls(...SUCCESSFUL)),
    );
    return [...new Set(retrying.map((hop) => hop.caller))];
  };
  return {
    factor,
    requests: Math.round(received),
    firstAttempts: Math.round(first),
    failing: rounded(Math.min(1, failed / received)),
    retriedBy: {
      envoy: callers(hops, (hop) => hop.envoyRetries),
      apps: callers(
        hops.filter((hop) => !isAtGateway(hop)),
        traffic.repeats,
      ),
      clients: callers(hops.filter(isAtGateway), traffic.repeats),
    },
  };
}

/** The requests that a service gets for each first attempt that fails. Those that succeed at once do not thin it out. */
export function loadPerFailure(service: string, traffic: Traffic): number | null {
  const { received, first, failed } = traffic.loadOn(service);
  const hops = traffic.graph.into(service);
  if (hops.length === 0 || first === 0) return null;
  const retries = received - first;
  const cured = Math.min(
    callsOf(hops, "recovered"),
    sum(hops, (hop) => hop.envoyRetries + traffic.repeats(hop)),
  );
  const failedAtFirst = clamp(Math.max(0, failed - retries) + cured, 0, first);
  return Math.round(10 * (1 + retries / (failedAtFirst || first))) / 10;
}
