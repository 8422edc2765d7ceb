import { type Fleet, OVERFLOW } from "./metrics.ts";

/** `cart` for `cart.shop.svc.cluster.local`, as the filter names an owner that sent no origin. */
export function shortName(dependency: string): string {
  return /^([^.]+)\.[^.]+\.svc(\.|$)/.exec(dependency)?.[1] ?? dependency;
}

/** Joins what callers call a service, which is its Service's name, to what it calls itself, its workload's. */
export class Directory {
  readonly #workloads: Set<string>;
  readonly #stated = new Map<string, string>();
  readonly #learned = new Map<string, string>();

  constructor(fleet: Fleet) {
    const own = [fleet.info, fleet.verdicts, fleet.calls, fleet.edgeSamples];
    this.#workloads = new Set(own.flatMap((series) => series.values("workload")));
    this.#workloads.delete(OVERFLOW);

    // Of several workloads behind one Service, as with a canary, the one with the most errors comes last and wins.
    const verdictsOf = fleet.verdicts.index("workload");
    const joins = fleet.servedBy
      .by("dependency", "owner")
      .filter(
        ([{ dependency, owner }, series]) => series.total > 0 && ![dependency, owner].includes(OVERFLOW),
      )
      .map(([join]) => ({ ...join, errors: verdictsOf(join.owner).total }))
      .sort((a, b) => a.errors - b.errors);
    for (const { dependency, owner } of joins) {
      this.#learned.set(dependency, owner).set(shortName(dependency), owner);
    }
    for (const [service, workload] of fleet.services) {
      this.#stated.set(service, workload).set(shortName(service), workload);
    }
  }

  /** Whether the sources have stats of this workload's own filter. */
  sees(service: string): boolean {
    return this.#workloads.has(service);
  }

  /** The one name of whatever a `dependency` or `owner` label stands for: its workload's, where that is known. */
  serviceOf(name: string): string {
    const short = shortName(name);
    const namesake = [name, short].find((candidate) => this.sees(candidate));
    const lookUp = (joins: Map<string, string>): string | undefined => joins.get(name) ?? joins.get(short);
    return lookUp(this.#stated) ?? namesake ?? lookUp(this.#learned) ?? short;
  }
}
