// In an overload a retry may succeed, but only by taking another request's place. That looks like a cure, and
// would earn the retries that bring the storm back. So the hop next to the owner marks such an error as firm,
// and no caller above it can lift the veto.

import { MILLISECOND, Time } from "./time";

const TOO_MANY_REQUESTS = 429;
const RESOURCE_EXHAUSTED = 8;

export function saysOverloaded(status: i32, grpcStatus: i32): bool {
  return status == TOO_MANY_REQUESTS || grpcStatus == RESOURCE_EXHAUSTED;
}

const NOISE: Time = 5 * MILLISECOND;
const RECENT_SAMPLES = 4;
const USUAL_SAMPLES = 256;

/** How long a dependency's successes take. A queue in front of it shows here before anything says so. */
export class Latency {
  private recent: f64 = 0;
  private usual: f64 = 0;
  private samples: i32 = 0;

  /** What is usual follows a slow-down only slowly, and not at all while it comes with failures. */
  learn(latency: Time, isInTrouble: bool): void {
    const value = <f64>latency;
    this.samples = min(this.samples + 1, USUAL_SAMPLES);
    if (this.samples <= RECENT_SAMPLES) {
      this.recent = this.usual += (value - this.usual) / this.samples;
      return;
    }
    // One straggler is no queue.
    this.recent += (min(value, 3 * this.usual + 2 * <f64>NOISE) - this.recent) / RECENT_SAMPLES;
    if (!this.isSlow || value < this.usual) this.usual += (value - this.usual) / this.samples;
    else if (!isInTrouble) this.usual += (value - this.usual) / USUAL_SAMPLES;
  }

  get isSlow(): bool {
    return this.recent > 1.75 * this.usual + <f64>NOISE;
  }
}
