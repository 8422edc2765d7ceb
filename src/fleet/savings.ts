/** What one error at a gateway cost its owner, and what it would have cost with more retries or fewer. */
import { attemptsAlong, cureRate, type HopAttempts, total } from "./attempts.ts";
import type { Hop } from "./hop.ts";
import type { Traffic } from "./traffic.ts";

/** A hop counts as a layer of retries from so many attempts for each call. */
const RETRIED_FROM = 1.5;

export interface Savings {
  /** Requests that `enforce` is known to have kept from the owner. */
  prevented: number;
  /** So many more, if the hops that have only been vetoed or told to stop would have retried. */
  perhapsPrevented: number;
  /** Requests that reached the owner in `observe`, and that enforcing would keep from it. */
  preventable: number;
  /** The part of `preventable` that needs apps to obey stop signals. */
  preventableInApps: number;
}

export interface Cost extends Savings {
  /** The hops that retried. */
  layers: number;
  /** Of how many of the hops the attempts were counted. */
  measured: "all" | "partly" | "none";
}

/** The labels of an error at a gateway. `layers` is unknown where no origin came from the owner. */
export interface RootError {
  mode: string;
  hops: number;
  layers: number | undefined;
}

/** The attempts at every hop: as the user states them, or else for paths that the sources do not show. */
export interface Policy {
  attempts: number;
  isStated: boolean;
}

const product = (factors: number[]): number => factors.reduce((all, factor) => all * factor, 1);

/** With n attempts at each of k layers, an error costs its owner n^k requests. Ownership leaves one layer. */
export function costAtEveryHop({ mode, hops, layers = 0 }: RootError, { attempts, isStated }: Policy): Cost {
  const spared = (from: number, to: number): number => Math.max(0, attempts ** from - attempts ** to);
  const prevented = mode === "enforce" ? spared(hops, layers) : 0;
  return {
    prevented: isStated ? prevented : 0,
    perhapsPrevented: isStated ? 0 : prevented,
    preventable: mode === "observe" ? spared(layers, 1) : 0,
    preventableInApps: 0,
    layers,
    measured: "none",
  };
}

/** Of so many more attempts, those that would be made before one succeeded. */
function untilCured(attempts: number, cureChance: number): number {
  return cureChance > 0 ? (1 - (1 - cureChance) ** attempts) / cureChance : attempts;
}

export function layersAlong(path: readonly Hop[], traffic: Traffic): number {
  return attemptsAlong(path, traffic).filter(({ made }) => total(made) >= RETRIED_FROM).length;
}

/** An origin says how many hops retried, but not which: those that retry most often are the likeliest. */
function loadOf(hops: HopAttempts[], layers: number): number {
  const retried = hops.toSorted((a, b) => total(b.made) - total(a.made)).slice(0, layers);
  return product(retried.map(({ plain }) => plain.envoy));
}

/** An origin counts Envoy's retries of errors. It misses most repeats, and all below a timeout or a refusal. */
function isToldByOrigin(hop: Hop, traffic: Traffic): boolean {
  const refusals = hop.refused + traffic.graph.workload(hop.callee).refused;
  return traffic.repeats(hop) + hop.calls("timeout", "cancelled") + refusals === 0;
}

/** A bucket allows so many retries for each first attempt, however many retries from above come with it. */
function loadOnceEnforced(hops: HopAttempts[], state: "enforced" | "obeying"): number {
  let [today, enforced] = [1, 1];
  for (const hop of hops) {
    const made = total(hop.made);
    const allowed = Math.min(enforced * made, enforced + hop.rationed * today);
    enforced = Math.max(enforced * hop[state], hop.rationed > 0 ? allowed : 0);
    today *= made;
  }
  return enforced;
}

/** The same from the attempts that each hop on the way to the owner has counted. */
export function costAlong(path: readonly Hop[], error: RootError, traffic: Traffic): Cost {
  const hops = attemptsAlong(path, traffic);
  const loadIf = (state: "made" | "plain" | "assumed"): number =>
    product(hops.map((hop) => total(hop[state])));
  const told = path.every((hop) => isToldByOrigin(hop, traffic)) ? error.layers : undefined;
  const load = told === undefined ? loadIf("made") : loadOf(hops, told);
  const layers = told ?? layersAlong(path, traffic);
  const mayBeObserved = error.mode === "observe" || layers > 1;
  const preventableIf = (state: "enforced" | "obeying"): number => {
    const left = loadOnceEnforced(hops, state);
    return mayBeObserved && left < loadIf("made") ? Math.max(0, load - left) : 0;
  };
  const preventedIf = (state: "plain" | "assumed"): number =>
    loadIf(state) > loadIf("made")
      ? untilCured(Math.max(0, loadIf(state) - load), cureRate(path.at(-1)!, traffic))
      : 0;

  return {
    prevented: preventedIf("plain"),
    perhapsPrevented: preventedIf("assumed") - preventedIf("plain"),
    preventable: preventableIf("obeying"),
    preventableInApps: preventableIf("obeying") - preventableIf("enforced"),
    layers,
    measured: loadIf("assumed") > loadIf("plain") ? "partly" : "all",
  };
}
