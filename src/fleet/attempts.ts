/** How often a hop tries a call that keeps failing. The filter cannot read retry policies, but it counts attempts. */
import { type Hop, UNSUCCESSFUL } from "./call-graph.ts";

/** The mechanisms that take retries from Envoy, and those of them that do so before the call is sent. */
export const DENYING = ["budget", "timeout_guard", "bucket"];
const FROM_ENVOY = ["veto", ...DENYING];

/** What the filter takes a policy to allow, when vetoes have kept it from seeing one used up. */
export const ASSUMED_ATTEMPTS = 2;
const ROUNDING = 0.05;

/** Envoy's attempts for each call, and the app's calls for each that it means to make. */
export interface Tries {
  envoy: number;
  app: number;
}

export interface HopAttempts {
  made: Tries;
  /** Without the filter. */
  plain: Tries;
  /** Once all enforce, if the app pays no heed to stop signals, and if it obeys them. */
  enforced: Tries;
  obeying: Tries;
  /** Whether `plain` was taken from a hop below. */
  isAssumed: boolean;
}

export function total({ envoy, app }: Tries): number {
  return envoy * app;
}

/** The repeats that must have come after a stop signal, since too few failures went without one. */
export function repeatsAfterSignals(hop: Hop, mode: string): number {
  const unsignalled = hop.calls("failure", "timeout", "unreached") - hop.removed(mode, "stop_signal");
  return Math.max(0, hop.appRetries - Math.max(0, unsignalled));
}

function attemptsOf(hop: Hop, below: Tries | undefined): HopAttempts {
  const calls = hop.calls(...UNSUCCESSFUL) || 1;
  const attempts = hop.attempts(...UNSUCCESSFUL);
  const firstCalls = Math.max(1, calls - hop.appRetries);
  const envoy = (change: number): number => Math.max(1, (attempts + change) / calls);
  const app = (change: number): number => Math.max(1, (calls + change) / firstCalls);

  const made = { envoy: envoy(0), app: app(0) };
  const own = {
    envoy: envoy(hop.removed("enforce", ...FROM_ENVOY)),
    app: app(hop.removed("enforce", "absorb")),
  };
  // A retry that was vetoed, or that the app gave up when told to, left no trace of how many would have followed.
  const isVetoed = hop.removed("enforce", "veto") > 0;
  const hidesEnvoy = isVetoed && made.envoy === 1 && own.envoy < ASSUMED_ATTEMPTS + ROUNDING;
  const hidesApp = hop.removed("enforce", "stop_signal") > 0 && own.app === 1;
  const learned = isVetoed ? Math.ceil(own.envoy - ROUNDING) : own.envoy;
  const plain = {
    envoy: hidesEnvoy ? (below?.envoy ?? learned) : learned,
    app: hidesApp ? (below?.app ?? 1) : own.app,
  };

  const absorbed = hop.removed("observe", "absorb");
  const left = envoy(-hop.removed("observe", ...FROM_ENVOY));
  return {
    made,
    plain,
    enforced: { envoy: left, app: app(-absorbed) },
    obeying: { envoy: left, app: app(-Math.max(absorbed, repeatsAfterSignals(hop, "observe"))) },
    isAssumed: hidesEnvoy || plain.app !== own.app,
  };
}

/** For each hop of a path. One whose policy is hidden is taken to be like the next below it. */
export function attemptsAlong(path: readonly Hop[]): HopAttempts[] {
  return path.reduceRight<HopAttempts[]>((below, hop) => [attemptsOf(hop, below[0]?.plain), ...below], []);
}

export function isEnforcedOn(hop: Hop): boolean {
  return hop.removed("enforce", ...FROM_ENVOY, "absorb", "stop_signal") > 0;
}

/** The share of a hop's retries that succeeded. */
export function cureRate(hop: Hop): number {
  const cures = hop.calls("recovered");
  const beforeCures = Math.max(0, hop.attempts("recovered") - 2 * cures);
  const inVain = Math.max(0, hop.attempts(...UNSUCCESSFUL) - hop.calls(...UNSUCCESSFUL)) + hop.appRetries;
  return cures > 0 ? cures / (cures + beforeCures + inVain) : 0;
}
