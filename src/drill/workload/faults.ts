import type { Endpoint, Fault, Variant } from "../scenario/types.ts";
import { chance, Purpose, type Identity } from "./identity.ts";
import { within } from "./window.ts";

/** What the faults make of one attempt. */
export interface Fate {
  latencyMs: number;
  /** An HTTP status, or no answer at all. */
  failure?: { as: number | "hang"; afterCalls: boolean };
}

function strikesCaller({ callsFrom }: Fault, caller = ""): boolean {
  if (!callsFrom) return true;
  const [service, replica] = caller.split("/");
  return service === callsFrom.service && (callsFrom.replica ?? Number(replica)) === Number(replica);
}

/** The faults of one replica. */
export class Faults {
  readonly #seed: number;
  /** With their place in the scenario, so that each has its own dice. */
  readonly #faults: [index: number, fault: Fault][];

  constructor(variant: Variant, service: string, replica: number) {
    this.#seed = variant.seed;
    this.#faults = [...variant.faults.entries()].filter(
      ([, fault]) => fault.service === service && (fault.replica ?? replica) === replica,
    );
  }

  some(test: (fault: Fault) => boolean, root: number, ms: number): boolean {
    return this.#faults.some(([, fault]) => test(fault) && within(fault.window, root, ms));
  }

  fateOf(endpoint: Endpoint, { root, branch }: Identity, caller: string | undefined, ms: number): Fate {
    const fate: Fate = { latencyMs: endpoint.latencyMs };
    let delayMs = 0;
    for (const [index, fault] of this.#faults) {
      if ((fault.endpoint ?? endpoint.endpoint) !== endpoint.endpoint || !within(fault.window, root, ms))
        continue;
      if (!strikesCaller(fault, caller)) continue;
      if (fault.kind === "delay") delayMs += fault.ms;
      else if (fault.kind === "slowdown") fate.latencyMs *= fault.factor;
      else if ("share" in fault && !fate.failure) {
        const struck =
          fault.kind === "badKeys"
            ? chance(fault.share, Purpose.key, this.#seed, root)
            : chance(fault.share, Purpose.fault, this.#seed, root, branch, index);
        const as = fault.kind === "hangs" ? "hang" : fault.status;
        if (struck) fate.failure = { as, afterCalls: fault.afterCalls };
      }
    }
    fate.latencyMs += delayMs;
    return fate;
  }
}
