import type { VariantResult } from "./result.ts";
import type { Variant } from "./scenario/types.ts";

export interface RunOptions {
  /** Stops a runaway storm once the services have received this many requests in all. */
  maxRequests?: number;
  /** Called with the share of the load that has been sent, from 0 to 1. */
  onProgress?: (share: number) => void;
}

/** Plays one variant on a new mesh, real or modelled, and leaves nothing running. */
export interface Runner {
  /** For people: "Envoy 1.40.2". */
  readonly name: string;
  run(variant: Variant, options?: RunOptions): Promise<VariantResult>;
}
