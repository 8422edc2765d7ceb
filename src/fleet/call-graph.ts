import { groupBy } from "../io/collections.ts";
import type { Sample } from "../metrics/exposition.ts";
import { Directory } from "./directory.ts";
import { memoized } from "./memoized.ts";
import { type Fleet, labelOf, type MetricKey, type Series, sum } from "./metrics.ts";

export const CALL_GRAPH_METRICS: MetricKey[] = [
  "calls",
  "attempts",
  "appRetries",
  "retriesRemoved",
  "edgeSamples",
  "edgeFailures",
  "edgeScore",
  "servedBy",
];

/** No origin counts more hops. */
export const MAX_HOPS = 64;

export const FAILED = ["failure", "timeout", "unreached"];
export const UNSUCCESSFUL = [...FAILED, "cancelled"];

/** All calls of one workload to one dependency. */
export class Hop {
  /** The hop of the relay that carries these calls, and the share of its own that they are. */
  relay?: { hop: Hop; share: number };

  constructor(
    readonly caller: string,
    readonly dependency: string,
    /** The service behind the dependency. */
    readonly callee: string,
    private readonly series: (key: MetricKey) => Series,
  ) {}

  /** A relay answers its own timeout with an error, which counts here as the timeout that it was. */
  calls(...outcomes: string[]): number {
    const count = this.#count("calls", outcomes);
    if (!this.relay) return count;
    const { hop, share } = this.relay;
    const timeouts = Math.min(this.#count("calls", ["failure"]), Math.round(share * hop.calls("timeout")));
    return count + timeouts * (Number(outcomes.includes("timeout")) - Number(outcomes.includes("failure")));
  }

  attempts(...outcomes: string[]): number {
    return this.#count("attempts", outcomes);
  }

  removed(mode: string, ...mechanism: string[]): number {
    return this.series("retriesRemoved").where({ mode, mechanism }).total;
  }

  /** Failed calls that repeated a failed call. */
  get appRetries(): number {
    return this.series("appRetries").total;
  }

  /** Requests that the caller answered after such a call had failed. */
  get samples(): number {
    return this.series("edgeSamples").total;
  }

  /** Those of them that it answered with no error. */
  get survived(): number {
    return Math.max(0, this.samples - this.series("edgeFailures").total);
  }

  /** The chance that a request fails when such a call does. Without samples, as at rest, by what was learned before. */
  get needed(): number {
    if (this.samples > 0) return 1 - this.survived / this.samples;
    const scores = this.series("edgeScore").samples.map(({ value }) => value / 1000);
    return scores.length > 0 ? scores.reduce((a, b) => Math.max(a, b)) : 1;
  }

  #count(key: MetricKey, outcomes: string[]): number {
    const isWanted = (sample: Sample): boolean =>
      outcomes.length === 0 || outcomes.includes(labelOf(sample, "outcome"));
    return sum(this.series(key).samples, (sample) => (isWanted(sample) ? sample.value : 0));
  }
}

/** A way down through the graph. `failed` is the fewest failed calls on any of its hops. */
interface Way {
  failed: number;
  last?: { hop: Hop; above: Way };
}

function hopsOf({ last }: Way): Hop[] {
  return last ? [...hopsOf(last.above), last.hop] : [];
}

function withRelays(path: Hop[]): Hop[] {
  return path.flatMap((hop) => (hop.relay ? [hop, hop.relay.hop] : [hop]));
}

/** Who calls whom. */
export class CallGraph {
  readonly directory: Directory;
  readonly hops: Hop[];
  readonly #byCaller: Map<string, Hop[]>;
  readonly #byCallee: Map<string, Hop[]>;
  readonly #failed: Map<Hop, number>;

  constructor(fleet: Fleet) {
    this.directory = new Directory(fleet);
    const indexes = new Map(
      CALL_GRAPH_METRICS.map((key) => [key, fleet[key].index("workload", "dependency")]),
    );
    this.hops = fleet.calls.by("workload", "dependency").map(([{ workload, dependency }]) => {
      const series = memoized((key: MetricKey): Series => indexes.get(key)!(workload, dependency));
      return new Hop(workload, dependency, this.directory.serviceOf(dependency), series);
    });
    this.#byCaller = groupBy(this.hops, (hop) => hop.caller);
    this.#byCallee = groupBy(this.hops, (hop) => hop.callee);
    this.#findRelays(new Set(fleet.info.where({ role: "relay" }).values("workload")));
    this.#failed = new Map(this.hops.map((hop) => [hop, hop.calls(...UNSUCCESSFUL)]));
  }

  from(caller: string): Hop[] {
    return this.#byCaller.get(caller) ?? [];
  }

  /** A relay's hop is left out where it only carries the calls of the others. */
  into(callee: string): Hop[] {
    return this.#byCallee.get(callee) ?? [];
  }

  /**
   * The way down on which the most calls failed: of `length` hops, or else of the fewest. Metrics do not say which
   * way an error took, so this stands for all of that length.
   */
  failingPath(from: string, to: string, length?: number): Hop[] | undefined {
    const levels = this.#levelsBelow(from);
    for (let hops = 0; hops <= Math.min(length ?? MAX_HOPS, MAX_HOPS); hops++) {
      if (levels.length === hops) levels.push(this.#oneHopOn(levels.at(-1)!));
      const way = levels[hops]!.get(to);
      const path = way && withRelays(hopsOf(way));
      if (path && path.length === (length ?? path.length)) return path;
    }
    return undefined;
  }

  /** For each count of hops, the best way to each service. Filled as far as it has been asked. */
  readonly #levelsBelow = memoized((from: string) => [new Map<string, Way>([[from, { failed: Infinity }]])]);

  #oneHopOn(ways: Map<string, Way>): Map<string, Way> {
    const longer = new Map<string, Way>();
    for (const [service, above] of ways) {
      for (const hop of this.from(service)) {
        const failed = Math.min(above.failed, this.#failed.get(hop)!);
        if (failed > (longer.get(hop.callee)?.failed ?? 0))
          longer.set(hop.callee, { failed, last: { hop, above } });
      }
    }
    return longer;
  }

  /** The callers above a service, for as long as calls fail, taking at each step the one with the most. */
  failingPathTo(service: string): Hop[] {
    const path: Hop[] = [];
    for (const seen = new Set([service]); ;) {
      const [worst] = this.into(path[0]?.caller ?? service)
        .filter((hop) => !seen.has(hop.caller) && this.#failed.get(hop)! > 0)
        .sort((a, b) => this.#failed.get(b)! - this.#failed.get(a)!);
      if (!worst) return withRelays(path);
      path.unshift(worst);
      seen.add(worst.caller);
    }
  }

  /** Callers name the service behind a relay, and so does the relay. It shows by making about as many calls. */
  #findRelays(relays: Set<string>): void {
    const unnamed = new Set([...relays].filter((relay) => !this.#byCallee.has(relay)));
    for (const [callee, hops] of this.#byCallee) {
      const relayed = hops.filter((hop) => unnamed.has(hop.caller)).sort((a, b) => b.calls() - a.calls());
      const others = hops.filter((hop) => !unnamed.has(hop.caller));
      if (!relayed[0] || others.length === 0 || callsOf(relayed) < callsOf(others) / 2) continue;
      const carried = callsOf(others) || 1;
      for (const hop of others) hop.relay = { hop: relayed[0], share: hop.calls() / carried };
      this.#byCallee.set(callee, others);
    }
  }
}

export function callsOf(hops: readonly Hop[], ...outcomes: string[]): number {
  return sum(hops, (hop) => hop.calls(...outcomes));
}
