import { groupBy } from "../io/collections.ts";
import { factorOf } from "./amplification.ts";
import { ASSUMED_ATTEMPTS, attemptsAlong } from "./attempts.ts";
import { type BlindSpot, findBlindSpots } from "./blind-spots.ts";
import { CALL_GRAPH_METRICS, CallGraph } from "./call-graph.ts";
import { conclude, type Conclusion, type Suspect } from "./conclusion.ts";
import { Follower } from "./follow.ts";
import { callsOf, FAILED, UNSUCCESSFUL } from "./hop.ts";
import { compareText, type Fleet, type MetricKey, sum } from "./metrics.ts";
import { countOf, findRootErrors, type RootErrors } from "./root-errors.ts";
import type { Cost, Policy, Savings } from "./savings.ts";
import { Timeouts } from "./timeouts.ts";
import { Traffic } from "./traffic.ts";

export const BLAME_METRICS: MetricKey[] = ["rootErrors", ...CALL_GRAPH_METRICS];

/** The errors of one owner at one endpoint of a gateway. */
export interface Root extends Savings {
  gateway: string;
  endpoint: string;
  errors: number;
  /** The most calls between the gateway and the owner. */
  hops: number;
  /** The most of them that were retried for one error. */
  layers: number;
  /** The errors that more than one hop retried. */
  multiplied: number;
}

export interface Owner extends Savings {
  owner: string;
  /** Errors that its own sidecars claimed; null if they are not among the sources. */
  claimed: number | null;
  /** The requests that it got for each first attempt; null if nothing counts its requests. */
  amplification: number | null;
  /** Calls to it that timed out while it was waiting for no call of its own. */
  timeouts: number;
  /** Errors that reached a gateway. */
  rootErrors: number;
  /** Those of them for which the gateway named a service on the way, which was late or at rest. */
  traced: number;
  /** Requests whose client left a gateway while they waited for it. These are no root errors. */
  abandoned: number;
  roots: Root[];
}

export interface Blame extends Savings {
  conclusion: Conclusion | null;
  /** The retries of a hop: as given, as the hop with the most failed calls shows, or by default. */
  retries: number;
  /** `partly` if some hop's policy was hidden, and was taken to be like another's. */
  retriesMeasured: Cost["measured"];
  hasErrors: boolean;
  /** Whether any source is a gateway. Without one there are no roots, and no estimate. */
  seesGateway: boolean;
  owners: Owner[];
  /** Failing dependencies that are not among the sources, such as databases. */
  unseenDependencies: { dependency: string; failedCalls: number; callers: string[] }[];
  blindSpots: BlindSpot[];
}

function savingsOf(errors: RootErrors[]): Savings {
  const all = (key: keyof Savings): number => Math.round(sum(errors, ({ count, cost }) => count * cost[key]));
  return {
    prevented: all("prevented"),
    perhapsPrevented: all("perhapsPrevented"),
    preventable: all("preventable"),
    preventableInApps: all("preventableInApps"),
  };
}

function rootsOf(errors: RootErrors[]): Root[] {
  return [...groupBy(errors, ({ gateway, endpoint }) => `${gateway}\0${endpoint}`).values()]
    .map((alike) => ({
      gateway: alike[0].gateway,
      endpoint: alike[0].endpoint,
      errors: countOf(alike),
      hops: Math.max(...alike.map(({ hops }) => hops)),
      layers: Math.max(...alike.map(({ cost }) => cost.layers)),
      multiplied: countOf(alike.filter(({ cost }) => cost.layers > 1)),
      ...savingsOf(alike),
    }))
    .sort(
      (a, b) =>
        b.errors - a.errors || compareText(a.gateway, b.gateway) || compareText(a.endpoint, b.endpoint),
    );
}

function unseenDependencies(graph: CallGraph): Blame["unseenDependencies"] {
  const failing = graph.hops.filter((hop) => !graph.directory.sees(hop.callee) && hop.calls(...FAILED) > 0);
  return [...groupBy(failing, (hop) => hop.dependency)]
    .map(([dependency, hops]) => ({
      dependency,
      failedCalls: callsOf(hops, ...FAILED),
      callers: hops.map((hop) => hop.caller),
    }))
    .sort((a, b) => b.failedCalls - a.failedCalls || compareText(a.dependency, b.dependency));
}

/** The attempts of the hop with the most failed calls, among those that show a retry policy. */
function usualAttempts(traffic: Traffic): number | undefined {
  return traffic.graph.hops
    .map((hop) => ({ failed: hop.calls(...UNSUCCESSFUL), ...attemptsAlong([hop], traffic)[0]! }))
    .filter(({ made }) => made.envoy > 1)
    .sort((a, b) => b.failed - a.failed)
    .map(({ plain }) => Math.max(2, Math.round(plain.envoy)))[0];
}

/** With no timeout at the gateway, which is Istio's default, a hang shows there only as clients that leave. */
function findAbandoned(
  fleet: Fleet,
  graph: CallGraph,
  timeouts: Timeouts,
  follower: Follower,
): Map<string, number> {
  const abandoned = new Map<string, number>();
  for (const hop of fleet.info
    .where({ role: "edge" })
    .values("workload")
    .flatMap((gateway) => graph.from(gateway))) {
    const left = timeouts.deadlines(hop);
    for (const [owner, share] of left > 0 ? follower.ownersOfWait(hop.callee) : []) {
      abandoned.set(owner, (abandoned.get(owner) ?? 0) + share * left);
    }
  }
  return abandoned;
}

function findSuspects(fleet: Fleet, traffic: Traffic, policy: Policy): (Suspect & { owner: Owner })[] {
  const { graph } = traffic;
  const verdictsOf = fleet.verdicts.index("workload");
  const timeouts = new Timeouts(graph);
  const follower = new Follower(traffic, timeouts, verdictsOf);
  const errorsOf = groupBy(findRootErrors(fleet.rootErrors, traffic, follower, policy), ({ owner }) => owner);
  const abandonedOf = findAbandoned(fleet, graph, timeouts, follower);
  const services = new Set([
    ...fleet.verdicts.values("workload"),
    ...errorsOf.keys(),
    ...graph.hops.map((hop) => hop.callee),
  ]);

  const suspects = [...services].map((service) => {
    const [verdicts, errors, hops] = [verdictsOf(service), errorsOf.get(service) ?? [], graph.into(service)];
    const isSeen = graph.directory.sees(service);
    const caused = {
      errors: isSeen ? follower.ownErrors(service) : callsOf(hops, "failure"),
      timeouts: timeouts.endingAt(service),
      unreachable: callsOf(hops, "unreached"),
    };
    const owner = {
      owner: service,
      claimed: isSeen ? verdicts.total - verdicts.where({ reason: ["passed", "resting"] }).total : null,
      amplification: factorOf(service, traffic),
      timeouts: caused.timeouts,
      rootErrors: countOf(errors),
      traced: countOf(errors.filter(({ isTraced }) => isTraced)),
      abandoned: Math.round(abandonedOf.get(service) ?? 0),
      ...savingsOf(errors),
      roots: rootsOf(errors),
    };
    const needed = 1 - sum(hops, (hop) => hop.survived) / (sum(hops, (hop) => hop.samples) || 1);
    // Never quite 0, so that a service which fails harmlessly still ranks above one that passes errors on.
    return { owner, errors, caused, harm: sum(Object.values(caused), Number) * Math.max(needed, 0.001) };
  });
  return suspects.sort(
    (a, b) =>
      b.owner.rootErrors + b.owner.abandoned - (a.owner.rootErrors + a.owner.abandoned) ||
      b.harm - a.harm ||
      (b.owner.claimed ?? 0) - (a.owner.claimed ?? 0) ||
      compareText(a.owner.owner, b.owner.owner),
  );
}

/** Who owns the errors, the worst first. `retries` overrules what the stats show of each hop's policy. */
export function findBlame(fleet: Fleet, retries?: number): Blame {
  const graph = new CallGraph(fleet);
  const traffic = new Traffic(graph);
  const isStated = retries !== undefined;
  const usual = isStated ? undefined : usualAttempts(traffic);
  const attempts = isStated ? retries + 1 : (usual ?? ASSUMED_ATTEMPTS);
  const suspects = findSuspects(fleet, traffic, { attempts, isStated });
  const errors = suspects.flatMap((suspect) => suspect.errors);
  const worst = suspects.find(({ owner, harm }) => owner.rootErrors > 0 || harm > 0);
  const conclusion = worst ? conclude(worst, traffic) : null;
  const measured = new Set(errors.map(({ cost }) => cost.measured));
  if (usual !== undefined && measured.delete("none")) measured.add("partly");

  return {
    conclusion,
    retries: attempts - 1,
    retriesMeasured: measured.size > 1 ? "partly" : ([...measured][0] ?? "none"),
    hasErrors: worst !== undefined || fleet.verdicts.total + callsOf(graph.hops, ...FAILED) > 0,
    seesGateway: fleet.info.where({ role: "edge" }).total > 0 || fleet.rootErrors.total > 0,
    ...savingsOf(errors),
    owners: suspects
      .map(({ owner }) => owner)
      .filter(({ claimed, timeouts, rootErrors }) => rootErrors > 0 || timeouts > 0 || (claimed ?? 0) > 0),
    unseenDependencies: unseenDependencies(graph),
    blindSpots: findBlindSpots(traffic, conclusion ?? undefined),
  };
}
