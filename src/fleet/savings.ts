/** What one error at a gateway cost its owner, and what it would have cost with more retries or fewer. */
import { attemptsAlong, cureRate, type HopAttempts, isEnforcedOn, total } from "./attempts.ts";
import type { Hop } from "./call-graph.ts";

/** A hop counts as a layer of retries from so many attempts for each call. */
const RETRIED_FROM = 1.5;

export interface Savings {
  /** Requests that `enforce` kept from the owner. */
  prevented: number;
  /** Requests that reached the owner in `observe`, and that enforcing would keep from it. */
  preventable: number;
  /** The part of `preventable` that needs apps to obey stop signals. */
  preventableInApps: number;
}

export interface Cost extends Savings {
  /** Requests that reached the owner. */
  load: number;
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

const product = (factors: number[]): number => factors.reduce((all, factor) => all * factor, 1);

/** With n attempts at each of k layers, an error costs its owner n^k requests. Ownership leaves one layer. */
export function costAtEveryHop({ mode, hops, layers = 0 }: RootError, attempts: number): Cost {
  const spared = (from: number, to: number): number => Math.max(0, attempts ** from - attempts ** to);
  return {
    prevented: mode === "enforce" ? spared(hops, layers) : 0,
    preventable: mode === "observe" ? spared(layers, 1) : 0,
    preventableInApps: 0,
    load: attempts ** layers,
    layers,
    measured: "none",
  };
}

/** Of so many more attempts, those that would be made before one succeeded. */
function untilCured(attempts: number, cureChance: number): number {
  return cureChance > 0 ? (1 - (1 - cureChance) ** attempts) / cureChance : attempts;
}

export function layersAlong(path: readonly Hop[]): number {
  return attemptsAlong(path).filter(({ made }) => total(made) >= RETRIED_FROM).length;
}

/** An origin says how many hops retried, but not which: those that retry most often are the likeliest. */
function loadOf(hops: HopAttempts[], layers: number | undefined): number {
  if (layers === undefined) return product(hops.map(({ made }) => total(made)));
  const retried = hops.toSorted((a, b) => total(b.made) - total(a.made)).slice(0, layers);
  return product(retried.map(({ made, plain }) => (made.app > 1 ? total(made) : plain.envoy)));
}

/** The same from the attempts that each hop on the way to the owner has counted. */
export function costAlong(path: readonly Hop[], error: RootError): Cost {
  const hops = attemptsAlong(path);
  const load = loadOf(hops, error.layers);
  const loadIf = (state: "made" | "plain" | "enforced" | "obeying"): number =>
    product(hops.map((hop) => total(hop[state])));
  const layers = error.layers ?? layersAlong(path);
  const mayBeObserved = error.mode === "observe" || layers > 1;
  const preventableIf = (state: "enforced" | "obeying"): number =>
    mayBeObserved && loadIf(state) < loadIf("made") ? Math.max(0, load - loadIf(state)) : 0;

  const spared = path.some(isEnforcedOn) ? Math.max(0, loadIf("plain") - load) : 0;
  return {
    prevented: untilCured(spared, cureRate(path.at(-1)!)),
    preventable: preventableIf("obeying"),
    preventableInApps: preventableIf("obeying") - preventableIf("enforced"),
    load,
    layers,
    measured: hops.some((hop) => hop.isAssumed) ? "partly" : "all",
  };
}
