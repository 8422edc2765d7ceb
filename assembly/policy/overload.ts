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
const RECENT_SAMPLES = 8;
const USUAL_SAMPLES = 256;

/** How long a dependency's successes take. A queue in front of it shows here before anything says so. */
export class Latency {
  private recent: f64 = 0;
  private usual: f64 = 0;
  private samples: i32 = 0;

  /** What is usual follows any change but a slow-down that comes with failures. */
  learn(latency: Time, isInTrouble: bool): void {
    const value = <f64>latency;
    this.samples = min(this.samples + 1, USUAL_SAMPLES);
    this.recent += (value - this.recent) / min(this.samples, RECENT_SAMPLES);
    const mayBeQueue = isInTrouble && this.isSlow && value > this.usual && this.samples > RECENT_SAMPLES;
    if (!mayBeQueue) this.usual += (value - this.usual) / this.samples;
  }

  get isSlow(): bool {
    return this.recent > 1.75 * this.usual + <f64>NOISE;
  }
}
