/** How often a hop tries a call that keeps failing. The filter cannot read retry policies, but it counts attempts. */
import { DENYING, type Hop, UNSUCCESSFUL } from "./hop.ts";
import { clamp } from "./metrics.ts";
import { MOST_TRIES } from "./repeats.ts";
import { DEADLINE_FROM } from "./timeouts.ts";
import type { Traffic } from "./traffic.ts";

/** What a policy is taken to allow, when vetoes have hidden all of them. */
export const ASSUMED_ATTEMPTS = 2;
const ROUNDING = 0.05;

/** Envoy's attempts for each call, and the app's calls for each that it means to make. */
export interface Tries {
  envoy: number;
  app: number;
}

export interface HopAttempts {
  /** Those that reached the dependency's app. */
  made: Tries;
  /** Without the filter, by the retries that it is known to have taken away. */
  plain: Tries;
  /** The same, if a hop that was only ever vetoed, or told to stop, would have retried like the next below it. */
  assumed: Tries;
  /** Once all enforce, if the app pays no heed to stop signals, and if it obeys them. */
  enforced: number;
  obeying: number;
  /** Where the bucket would have denied some of Envoy's retries, those that it allowed, for each first call. */
  rationed: number;
}

export function total({ envoy, app }: Tries): number {
  return envoy * app;
}

/** The repeats that must have come after a stop signal, since too few failures went without one. */
export function repeatsAfterSignals(hop: Hop, mode: string, traffic: Traffic): number {
  const signals = hop.removed(mode, "stop_signal");
  return clamp(traffic.repeats(hop) - (hop.calls(...UNSUCCESSFUL) - signals), 0, signals);
}

/** The share of the failed attempts on a hop that the dependency's own sidecar answered, or in `observe` would have. */
function refusedShare(hop: Hop, mode: "enforce" | "observe", traffic: Traffic): number {
  const { refused, wouldRefuse } = traffic.graph.workload(hop.callee);
  const share = mode === "enforce" ? refused : wouldRefuse;
  return share > 0 ? Math.min(1, share / (traffic.loadOn(hop.callee).failed + refused)) : 0;
}

function attemptsOf(hop: Hop, below: Tries | undefined, traffic: Traffic): HopAttempts {
  const calls = hop.calls(...UNSUCCESSFUL) || 1;
  const attempts = hop.attempts(...UNSUCCESSFUL);
  // A gateway counts an error for each of an end client's tries, so each stands by itself.
  const isGateway = traffic.graph.workload(hop.caller).proxy === "gateway";
  const first = isGateway ? calls : traffic.givenUp(hop) + hop.curedByRepeat;
  const firstCalls = clamp(first, Math.max(1, calls / MOST_TRIES), calls + hop.refused);
  const envoy = (change: number): number => Math.max(1, (attempts + change) / calls);
  const app = (change: number): number => (calls + change) / firstCalls;

  const vetoed = traffic.vetoed(hop);
  const allowed = envoy(vetoed + hop.removed("enforce", ...DENYING));
  // A refusal turns a wait into an error. Envoy may retry that, though the app would have given up first.
  const cancelled = hop.calls("cancelled");
  const beforeCancel = cancelled > DEADLINE_FROM * calls ? hop.attempts("cancelled") / cancelled : Infinity;
  const plain = {
    envoy: clamp(vetoed > 0 ? Math.ceil(allowed - ROUNDING) : allowed, 1, beforeCancel),
    app: Math.max(1, app(hop.refused)),
  };
  const isVetoed = traffic.graph.workload(hop.relay?.hop.caller ?? hop.callee).vetoes;
  const hidesEnvoy = isVetoed && envoy(0) === 1 && plain.envoy <= ASSUMED_ATTEMPTS && !hop.retriesErrors;
  const hidesApp = hop.removed("enforce", "stop_signal") > 0 && plain.app === 1;

  const refused = refusedShare(hop, "enforce", traffic);
  const made = { envoy: envoy(0) * (1 - refused), app: app(0) };
  const wouldRefuse = hop.removed("observe", "absorb");
  const left = envoy(-hop.removed("observe", "veto", ...DENYING)) * (1 - refused);
  const byCallee = made.envoy * (1 - refusedShare(hop, "observe", traffic));
  // In `observe`, work for a retry is counted as removed at every hop. It goes only once, at the first.
  const least = isGateway ? 0 : Math.min(1, total(made));
  const enforcedWith = (stopped: number): number =>
    Math.max(least, Math.min(left * app(-stopped), byCallee * made.app));
  const kept = (envoy(0) - 1) * (calls - wouldRefuse) - hop.removed("observe", "veto", ...DENYING);
  return {
    made,
    plain,
    assumed: {
      envoy: hidesEnvoy ? (below?.envoy ?? ASSUMED_ATTEMPTS) : plain.envoy,
      app: hidesApp ? (below?.app ?? 1) : plain.app,
    },
    rationed: hop.removed("observe", "bucket") > 0 ? Math.max(0, kept) / firstCalls : 0,
    enforced: enforcedWith(wouldRefuse),
    obeying: enforcedWith(Math.max(wouldRefuse, repeatsAfterSignals(hop, "observe", traffic))),
  };
}

/** For each hop of a path. */
export function attemptsAlong(path: readonly Hop[], traffic: Traffic): HopAttempts[] {
  return path.reduceRight<HopAttempts[]>(
    (below, hop) => [attemptsOf(hop, below[0]?.assumed, traffic), ...below],
    [],
  );
}

/** The share of a hop's retries that succeeded. */
export function cureRate(hop: Hop, traffic: Traffic): number {
  const cures = hop.calls("recovered");
  return cures > 0 ? Math.min(1, cures / (hop.envoyRetries + traffic.repeats(hop))) : 0;
}
