import type { Protocol } from "./retry-policy.ts";
import type { EffectivePolicy } from "./route.ts";
import type { Unknown } from "./unknown.ts";

export interface Caller {
  /** As traces or metrics have it: `cart`, or `cart.shop`. */
  name: string;
  namespace?: string;
  /** Other names of the same workload. */
  aliases?: string[];
  /** Where its proxy has said so itself. */
  proxy?: "sidecar" | "gateway";
}

/** What is known of the calls from one service to another. */
export interface Call {
  caller: Caller;
  /** `cart`, `cart.shop` or a full host name. It may be the one that was addressed, or the one that a route chose. */
  host: string;
  /** The service that answered, if that is known. */
  callee?: string;
  port?: number;
  protocol?: Protocol;
  /** The cluster that the caller's proxy chose. */
  cluster?: string;
  /** Whether it was seen to pass a waypoint. */
  waypoint?: boolean;
}

/** A call's policy as it was read, before anything unknown has had its say. */
export type Reading = Omit<Resolution, "uncounted">;

export interface Resolution {
  /** Of a callee's error. With anything `unknown`, the least that the rest of the inputs allow. */
  retries: number;
  /** What the policy that was read has beyond `retries`, and something unknown may take away. */
  uncounted: number;
  /** Of the routes that may take the call, the one that retries most. */
  effective: EffectivePolicy;
  unknown: Unknown[];
  /** What caps the concurrent retries. */
  limitedBy: string[];
  /** Of the control plane whose defaults were used. */
  istio?: { version?: number; showsMeshConfig: boolean };
}
