import type { Sample } from "../metrics/exposition.ts";
import type { Follower } from "./follow.ts";
import { memoized } from "./memoized.ts";
import { labelOf, type Series, sum } from "./metrics.ts";
import { type Cost, costAlong, costAtEveryHop, layersAlong, type Policy } from "./savings.ts";
import type { Traffic } from "./traffic.ts";

/** Errors at a gateway that are alike. `cost` is that of each. */
export interface RootErrors {
  gateway: string;
  endpoint: string;
  owner: string;
  /** Whether the gateway named another owner. */
  isTraced: boolean;
  hops: number;
  count: number;
  cost: Cost;
}

export function countOf(errors: RootErrors[]): number {
  return sum(errors, ({ count }) => count);
}

function countIn(sample: Sample, label: "hops" | "layers"): number {
  return Number.parseInt(labelOf(sample, label), 10) || 0;
}

/** Splits a count by shares, into whole numbers that add up to it. The largest share rounds first. */
function apportion(count: number, shares: Map<string, number>): [string, number][] {
  let [share, given] = [0, 0];
  return [...shares]
    .sort(([, a], [, b]) => b - a)
    .map(([owner, own]): [string, number] => {
      share += own;
      const part = Math.round(share * count) - given;
      given += part;
      return [owner, part];
    })
    .filter(([, part]) => part > 0);
}

/** The gateways' errors, each with its real owner and its cost. */
export function findRootErrors(
  errors: Series,
  traffic: Traffic,
  follower: Follower,
  policy: Policy,
): RootErrors[] {
  const { graph } = traffic;
  const grown = errors.by("workload", "owner", "hops").filter(([, alike]) => alike.total > 0);
  return grown.flatMap(([{ workload: gateway, owner: label }, alike]) => {
    const named = graph.directory.serviceOf(label);
    const namedHops = countIn(alike.samples[0]!, "hops");
    const isDirect = namedHops === 1;
    const lastHops = graph.into(named).filter((hop) => (hop.caller === gateway) === isDirect);
    // A client that leaves a gateway is no root error, but an app that gives up a call answers with one.
    const shares = follower.ownersBehind(named, alike.total, lastHops, !isDirect);

    const wayTo = memoized((owner: string) => {
      const beyond = graph.failingPath(named, owner);
      const toNamed = namedHops > 0 ? graph.failingPath(gateway, named, namedHops) : undefined;
      const path = beyond ? toNamed && [...toNamed, ...beyond] : graph.failingPath(gateway, owner);
      return { beyond: beyond ?? [], path };
    });
    return alike.by("endpoint", "layers", "mode").flatMap(([{ endpoint, mode }, series]) =>
      apportion(series.total, shares).map(([owner, count]) => {
        const { beyond, path } = wayTo(owner);
        const isTraced = owner !== named;
        const hops = path?.length ?? namedHops + beyond.length;
        const layers = countIn(series.samples[0]!, "layers");
        const cost =
          path && !policy.isStated
            ? costAlong(path, { mode, hops, layers: isTraced ? undefined : layers }, traffic)
            : costAtEveryHop({ mode, hops, layers: layers + layersAlong(beyond, traffic) }, policy);
        return { gateway, endpoint, owner, isTraced, hops, count, cost };
      }),
    );
  });
}
