import { groupBy } from "../io/collections.ts";
import { Directory } from "./directory.ts";
import { callsOf, Hop, HOP_METRICS, UNSUCCESSFUL } from "./hop.ts";
import { memoized } from "./memoized.ts";
import { type Fleet, type MetricKey, type Series } from "./metrics.ts";
import { type Workload, WORKLOAD_METRICS, workloadsOf } from "./workloads.ts";

export const CALL_GRAPH_METRICS: MetricKey[] = [...HOP_METRICS, ...WORKLOAD_METRICS, "servedBy"];

/** No origin counts more hops. */
export const MAX_HOPS = 64;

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

const nameOf = (hop: Hop): string => `${hop.caller}\0${hop.dependency}`;

/** Who calls whom. */
export class CallGraph {
  readonly directory: Directory;
  readonly hops: Hop[];
  readonly workload: (name: string) => Workload;
  readonly #byCaller: Map<string, Hop[]>;
  readonly #byCallee: Map<string, Hop[]>;
  readonly #failed: Map<Hop, number>;

  constructor(fleet: Fleet) {
    this.directory = new Directory(fleet);
    this.workload = workloadsOf(fleet);
    this.hops = this.#hopsOf(fleet);
    const before = groupBy(fleet.before ? this.#hopsOf(fleet.before.fleet) : [], nameOf);
    for (const hop of this.hops) hop.before = before.get(nameOf(hop))?.[0];
    this.#byCaller = groupBy(this.hops, (hop) => hop.caller);
    this.#byCallee = groupBy(this.hops, (hop) => hop.callee);
    this.#findRelays(new Set(fleet.info.where({ role: "relay" }).values("workload")));
    this.#failed = new Map(this.hops.map((hop) => [hop, hop.calls(...UNSUCCESSFUL)]));
  }

  #hopsOf(fleet: Fleet): Hop[] {
    const indexes = new Map(HOP_METRICS.map((key) => [key, fleet[key].index("workload", "dependency")]));
    return fleet.calls.by("workload", "dependency").map(([{ workload, dependency }]) => {
      const series = memoized((key: MetricKey): Series => indexes.get(key)!(workload, dependency));
      return new Hop(workload, dependency, this.directory.serviceOf(dependency), series);
    });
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
