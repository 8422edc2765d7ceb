import {
  Flag,
  getHeader,
  type HeaderList,
  type StreamInfo,
  withHeader,
  withoutHeader,
} from "../../host/index.ts";
import type { RoutePolicy } from "../scenario/types.ts";
import type { Cancel, Clock } from "../workload/transport.ts";
import type { Cluster } from "./cluster.ts";
import { type Chain, type Reset, type RouterError, routerReply, type Upstream } from "./exchange.ts";
import { isRetriable } from "./retry-conditions.ts";

const MAX_RETRIES_HEADER = "x-envoy-max-retries";
const LONGEST_BACKOFF_FACTOR = 10;

export interface RouterSetting {
  cluster: Cluster;
  policy: RoutePolicy;
  clock: Clock;
  random: () => number;
  /** An inbound route passes on the caller's count of attempts, and adds none of its own. */
  inbound?: boolean;
}

/** The router of an inbound listener that has no retry policy: one attempt, no timeout. */
export function directRouter(app: Upstream): Chain {
  return (request, info, respond) => {
    info.attempts = 1;
    return app(request, (result) => respond(finalResponse(result, request, info)));
  };
}

/** The router of any other listener. */
export function retryingRouter(setting: RouterSetting): Chain {
  return (request, info, respond) => {
    const call = new RoutedCall(setting, request, info, respond);
    return () => call.stop();
  };
}

function finalResponse(result: HeaderList | RouterError, request: HeaderList, info: StreamInfo): HeaderList {
  if (typeof result === "string") return routerReply(result, request, info);
  info.details = "via_upstream";
  return result;
}

/** One call, with its attempts and timeouts. */
class RoutedCall {
  private readonly request: HeaderList;
  private readonly hostsTried: number[] = [];
  private retriesLeft: number;
  private holdsRetry = false;
  private cancelTimeout: Cancel | undefined;
  /** Stops the per-try timeout, or the back-off between two attempts. */
  private cancelTimer: Cancel | undefined;
  private cancelAttempt: Cancel | undefined;

  constructor(
    private readonly setting: RouterSetting,
    request: HeaderList,
    private readonly info: StreamInfo,
    private readonly respond: (response: HeaderList) => void,
  ) {
    const { policy, clock } = setting;
    this.retriesLeft = Number(getHeader(request, MAX_RETRIES_HEADER) ?? policy.retries);
    this.request = withoutHeader(request, MAX_RETRIES_HEADER);
    if (policy.timeoutMs !== undefined) {
      this.cancelTimeout = clock.after(policy.timeoutMs, () => {
        this.abandonAttempt();
        this.finish("timeout");
      });
    }
    this.attempt();
  }

  stop(): void {
    this.cancelTimeout?.();
    this.cancelTimer?.();
    this.cancelAttempt?.();
    this.releaseRetry();
  }

  private attempt(): void {
    const { cluster, policy, clock } = this.setting;
    this.info.attempts++;
    const host = cluster.pickHost(policy.avoidPreviousHost ? this.hostsTried : []);
    if (host === undefined) return this.finish("no-healthy-host");
    this.hostsTried.push(host);

    const { perTryTimeoutMs = Infinity, timeoutMs = Infinity } = policy;
    if (perTryTimeoutMs < timeoutMs) {
      this.cancelTimer = clock.after(perTryTimeoutMs, () => {
        this.abandonAttempt();
        this.attemptEnded("per-try-timeout");
      });
    }
    const request = this.setting.inbound
      ? this.request
      : withHeader(this.request, "x-envoy-attempt-count", String(this.info.attempts));
    this.cancelAttempt = cluster.send(host, request, (result) => this.attemptEnded(result));
  }

  private abandonAttempt(): void {
    const host = this.hostsTried.at(-1);
    if (!this.cancelAttempt || host === undefined) return;
    this.cancelAttempt();
    this.setting.cluster.recordTimeout(host);
  }

  private attemptEnded(result: HeaderList | Reset): void {
    this.cancelAttempt = undefined;
    this.cancelTimer?.();
    this.releaseRetry();
    if (this.takeRetry(result))
      this.cancelTimer = this.setting.clock.after(this.backoffMs(), () => this.attempt());
    else this.finish(result);
  }

  /** The order of these tests decides which flag the filter sees. */
  private takeRetry(result: HeaderList | Reset): boolean {
    const { cluster, policy } = this.setting;
    if (policy.retries === 0 || !isRetriable(result, policy)) return false;
    if (this.retriesLeft-- === 0) this.info.flags |= Flag.URX;
    else if (cluster.beginRetry()) this.holdsRetry = true;
    else this.info.flags |= Flag.UO;
    return this.holdsRetry;
  }

  private releaseRetry(): void {
    if (this.holdsRetry) this.setting.cluster.endRetry();
    this.holdsRetry = false;
  }

  /** Exponential with full jitter, in whole milliseconds. */
  private backoffMs(): number {
    const factor = Math.min(2 ** (this.info.attempts - 1), LONGEST_BACKOFF_FACTOR);
    return Math.floor(this.setting.random() * factor * this.setting.policy.backoffMs);
  }

  private finish(result: HeaderList | RouterError): void {
    this.stop();
    this.respond(finalResponse(result, this.request, this.info));
  }
}
