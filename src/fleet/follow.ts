/**
 * Follows errors past an owner that a gateway named for want of a better: one that did not answer in time, or one
 * that was at rest or could not link its calls. The counts of failed calls show where those errors began.
 */
import { classOf } from "../metrics/edge-class.ts";
import { type CallGraph, MAX_HOPS } from "./call-graph.ts";
import { callsOf, FAILED, type Hop, SUCCESSFUL } from "./hop.ts";
import { memoized } from "./memoized.ts";
import { clamp, type Series, sum } from "./metrics.ts";
import { MOST_TRIES } from "./repeats.ts";
import type { Timeouts } from "./timeouts.ts";
import type { Traffic } from "./traffic.ts";

/** The reasons with which a service says that the error began there. */
const OWN_REASONS = ["own", "coincidence"];
/** Where a whole large mesh times out, only the heaviest leads are worth the time. */
const MOST_LEADS = 32;

/** What is known of a share of the errors: the service is the `owner`, was `late`, or `passed` on a failure. */
interface Lead {
  service: string;
  kind: "owner" | "late" | "passed";
  weight: number;
}

function scaled(leads: Lead[], total: number): Lead[] {
  const all = sum(leads, (lead) => lead.weight);
  return leads.flatMap((lead) => (lead.weight > 0 ? { ...lead, weight: (lead.weight * total) / all } : []));
}

export class Follower {
  private readonly graph: CallGraph;

  constructor(
    private readonly traffic: Traffic,
    private readonly timeouts: Timeouts,
    private readonly verdictsOf: (service: string) => Series,
  ) {
    this.graph = traffic.graph;
  }

  /** Whose are so many `errors` that name `service`, as shares. `hops` are the calls to it by which they came. */
  ownersBehind(
    service: string,
    errors: number,
    hops: Hop[],
    areDeadlinesErrors: boolean,
  ): Map<string, number> {
    const verdicts = this.verdictsOf(service);
    const perVerdict = hops.length > 0 ? callsOf(hops, "failure") / (verdicts.total || 1) : 1;
    const answered = verdicts.total > 0 ? perVerdict * this.#own(service) : callsOf(hops, "failure");
    const late = areDeadlinesErrors ? sum(hops, (hop) => this.timeouts.of(hop)) : callsOf(hops, "timeout");
    const own = answered + callsOf(hops, "unreached");
    // A sidecar at rest mostly names the owner itself, so only what is still unexplained can be such an error.
    const resting = Math.min(
      verdicts.where({ reason: "resting" }).total * perVerdict,
      Math.max(0, errors - own - late),
    );
    const leads: Lead[] = [
      { service, kind: "owner", weight: own },
      { service, kind: "late", weight: late },
      { service, kind: "passed", weight: resting + perVerdict * this.#misclaimed(service) },
    ];
    const callers = this.#mistakenBy(hops);
    const mistaken = Math.min(1, sum(callers, (lead) => lead.weight) / errors);
    const owners = this.#follow([...scaled(leads, 1 - mistaken), ...scaled(callers, mistaken)]);
    return owners.size > 0 ? owners : new Map([[service, 1]]);
  }

  /** Who kept a service from answering in time, as shares. */
  ownersOfWait(service: string): Map<string, number> {
    return this.#follow([{ service, kind: "late", weight: 1 }]);
  }

  /** The failed requests of a service that no failed call explains. */
  ownErrors(service: string): number {
    const unrecorded = this.#unrecorded(service);
    const unexplained = unrecorded > 0 ? this.#afterPassed(service).at(-1)!.weight : 0;
    return this.#own(service) + Math.min(unrecorded, unexplained);
  }

  /** A sidecar at rest names whichever call failed last, even one that its app does without. */
  #mistakenBy(hops: Hop[]): Lead[] {
    const failing = hops.filter((hop) => hop.calls(...FAILED) > 0);
    if (failing.some((hop) => classOf(hop.needed) !== "fail-open")) return [];
    return failing.map(({ caller }) => ({
      service: caller,
      kind: "passed",
      weight: this.verdictsOf(caller).where({ reason: "resting" }).total,
    }));
  }

  #own(service: string): number {
    return this.verdictsOf(service).where({ reason: OWN_REASONS }).total - this.#misclaimed(service);
  }

  /** Failed requests for which the sidecar knew of no failed call, though there may have been one. */
  #unrecorded(service: string): number {
    return this.verdictsOf(service).where({ reason: "resting" }).total + this.#misclaimed(service);
  }

  /** The errors that a service called its own, though a call of its had failed. */
  readonly #misclaimed = memoized((service: string): number =>
    Math.max(this.#overtaken(service), this.#unlinked(service)),
  );

  /** Without a link, a sidecar cannot know that the request which failed is the one whose call did. */
  #unlinked(service: string): number {
    const unlinked = 1 - (this.graph.workload(service).linked ?? 1);
    const verdicts = this.verdictsOf(service);
    const own = verdicts.where({ reason: "own" }).total;
    // With many more of them than errors, even for a request that makes several, the app does without those calls.
    const { requests } = this.graph.workload(service);
    const most = 2 * verdicts.total + this.timeouts.into(service);
    const needed = this.graph.from(service).map((hop) => {
      const givenUp = this.traffic.givenUp(hop);
      const perRequest = clamp((givenUp + hop.calls(...SUCCESSFUL)) / (requests || 1), 1, MOST_TRIES);
      return givenUp <= most * perRequest ? hop.needed * givenUp : 0;
    });
    return clamp(sum(needed, Number) - (verdicts.total - own), 0, unlinked * own);
  }

  /**
   * An app that gives up on a call answers at once, and the answer may reach the sidecar before the hang-up does.
   * Such errors pass for its own. They show as calls given up for which no other failed request accounts.
   */
  #overtaken(service: string): number {
    const givenUp = sum(this.graph.from(service), (hop) =>
      Math.min(this.timeouts.deadlines(hop), this.traffic.givenUp(hop)),
    );
    if (givenUp === 0) return 0;
    const verdicts = this.verdictsOf(service);
    const own = verdicts.where({ reason: "own" }).total;
    const left = givenUp - (verdicts.total - own) - this.timeouts.into(service);
    // With many more of them than errors, the app does without those calls.
    return left > 0 && left <= 2 * own ? Math.min(own, left) : 0;
  }

  /** Step by step, since calls may go round in a cycle. What is still going round at the end is left out. */
  #follow(first: Lead[]): Map<string, number> {
    const owners = new Map<string, number>();
    let leads = first;
    for (let step = 0; step <= MAX_HOPS && leads.length > 0; step++) {
      const next = new Map<string, Lead>();
      for (const { service, kind, weight } of leads) {
        if (kind === "owner") {
          owners.set(service, (owners.get(service) ?? 0) + weight);
          continue;
        }
        const onward = kind === "late" ? this.#afterLate(service) : this.#afterPassed(service);
        for (const lead of scaled(onward, weight)) {
          const key = `${lead.kind} ${lead.service}`;
          next.set(key, { ...lead, weight: lead.weight + (next.get(key)?.weight ?? 0) });
        }
      }
      leads = [...next.values()].sort((a, b) => b.weight - a.weight).slice(0, MOST_LEADS);
    }
    const found = sum([...owners.values()], (share) => share);
    return new Map([...owners].map(([service, share]) => [service, share / found]));
  }

  #afterLate(service: string): Lead[] {
    const awaited = this.timeouts.awaitedBy(service);
    if (awaited.length === 0) return [{ service, kind: "owner", weight: 1 }];
    return awaited.map(([hop, weight]) => ({ service: hop.callee, kind: "late", weight }));
  }

  /** The last lead is the service itself, with the errors for which it has no failed call to show. */
  readonly #afterPassed = memoized((service: string): Lead[] => {
    const leads = this.graph.from(service).flatMap((hop) => {
      const failed = hop.calls("failure", "unreached") + this.timeouts.of(hop);
      return scaled(this.#behindFailedCalls(hop), hop.needed * failed);
    });
    const passed = this.verdictsOf(service).total - this.#own(service);
    return [
      ...leads,
      { service, kind: "owner", weight: Math.max(0, passed - sum(leads, (lead) => lead.weight)) },
    ];
  });

  #behindFailedCalls(hop: Hop): Lead[] {
    const service = hop.callee;
    const verdicts = this.verdictsOf(service).total;
    const passed = verdicts > 0 ? hop.calls("failure") * (1 - this.#own(service) / verdicts) : 0;
    return [
      { service, kind: "owner", weight: hop.calls("failure", "unreached") - passed },
      { service, kind: "late", weight: this.timeouts.of(hop) },
      { service, kind: "passed", weight: passed },
    ];
  }
}
