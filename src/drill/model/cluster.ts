import type { HeaderList } from "../../host/index.ts";
import type { Dependency } from "../scenario/types.ts";
import type { Cancel, Clock } from "../workload/transport.ts";
import { NOTHING_TO_CANCEL, type Reset, type Upstream } from "./exchange.ts";
import { OutlierDetector } from "./outliers.ts";

/** One sidecar's view of a dependency: load balancing, circuit breakers and outlier detection. */
export class Cluster {
  private readonly outliers: OutlierDetector | undefined;
  /** Attempts that wait for a connection. Each entry starts one. */
  private readonly pending = new Set<() => void>();
  private active = 0;
  private retrying = 0;
  private turn = 0;

  constructor(
    private readonly dependency: Pick<Dependency, "protocol" | "cluster">,
    private readonly hosts: Upstream[],
    clock: Clock,
  ) {
    const { outlierDetection } = dependency.cluster;
    this.outliers = outlierDetection && new OutlierDetector(outlierDetection, hosts.length, clock);
  }

  /** Round robin over the healthy hosts. One to avoid is taken only when there is no other. */
  pickHost(avoid: readonly number[]): number | undefined {
    let fallback: number | undefined;
    for (let tried = 0; tried < this.hosts.length; tried++) {
      const host = this.turn++ % this.hosts.length;
      if (this.outliers?.isEjected(host)) continue;
      if (!avoid.includes(host)) return host;
      fallback = host;
    }
    return fallback;
  }

  /** Makes one attempt. An overflow is reported before this returns. */
  send(host: number, request: HeaderList, respond: (result: HeaderList | Reset) => void): Cancel {
    let cancel: Cancel = () => this.pending.delete(start);
    const start = (): void => {
      this.active++;
      const end = (): void => {
        cancel = NOTHING_TO_CANCEL;
        this.active--;
        this.startPending();
      };
      const cancelRequest = this.hosts[host]?.(request, (result) => {
        end();
        this.outliers?.record(host, result);
        respond(result);
      });
      cancel = () => {
        cancelRequest?.();
        end();
      };
    };

    const { maxConnections, maxPendingRequests, maxRequests } = this.dependency.cluster.circuitBreaker;
    // HTTP/2 carries any number of requests on one connection.
    const mustWait = this.dependency.protocol === "http" && this.active >= Math.max(1, maxConnections);
    if (mustWait ? this.pending.size >= maxPendingRequests : this.active >= maxRequests) respond("overflow");
    else if (mustWait) this.pending.add(start);
    else start();
    return () => cancel();
  }

  recordTimeout(host: number): void {
    this.outliers?.record(host, "per-try-timeout");
  }

  /** Takes a place among the concurrent retries, if the breaker or Envoy's budget has one. */
  beginRetry(): boolean {
    const { envoyBudget: budget, circuitBreaker } = this.dependency.cluster;
    const limit = budget
      ? Math.max(
          budget.minConcurrency,
          Math.floor((budget.percent / 100) * (this.active + this.pending.size)),
        )
      : circuitBreaker.maxRetries;
    if (this.retrying >= limit) return false;
    this.retrying++;
    return true;
  }

  endRetry(): void {
    this.retrying--;
  }

  private startPending(): void {
    const [start] = this.pending;
    if (start && this.pending.delete(start)) start();
  }
}
