import type { Fault } from "../scenario/types.ts";
import { formatShare } from "./summary.ts";

function effectOf(fault: Fault): string {
  switch (fault.kind) {
    case "errors":
      return `fails ${formatShare(fault.share)}`;
    case "badKeys":
      return `fails ${formatShare(fault.share)} of keys`;
    case "hangs":
      return `hangs on ${formatShare(fault.share)}`;
    case "delay":
      return `takes ${fault.ms} ms more`;
    case "slowdown":
      return `takes ${fault.factor}x as long`;
    case "down":
    case "gone":
      return `is ${fault.kind}`;
    case "cannotReach":
      return `cannot reach ${fault.dependency}`;
  }
}

function nameOf({ service, endpoint, replica }: Pick<Fault, "service" | "endpoint" | "replica">): string {
  return `${service}${endpoint === undefined ? "" : `/${endpoint}`}${replica === undefined ? "" : ` #${replica + 1}`}`;
}

/** A few words, such as "cart #2 fails 50%". */
export function describeFault(fault: Fault): string {
  return `${nameOf(fault)} ${effectOf(fault)}${fault.callsFrom ? ` for ${nameOf(fault.callsFrom)}` : ""}`;
}
