import { getHeader, type HeaderList } from "../../host/index.ts";
import type { ClusterPolicy } from "../scenario/types.ts";
import type { Clock } from "../workload/transport.ts";
import { type Reset, statusOf } from "./exchange.ts";

type Policy = NonNullable<ClusterPolicy["outlierDetection"]>;

/** The gRPC codes that Envoy maps to an HTTP 5xx. */
const GRPC_SERVER_ERRORS = ["2", "4", "12", "13", "14", "15"];
const LONGEST_EJECTION_MS = 300_000;

interface Health {
  errorsInARow: number;
  /** Each ejection lasts one `ejectForMs` longer than the last. Each healthy interval takes one off. */
  ejections: number;
  ejectedUntil: number;
}

/** Envoy's ejection of hosts for consecutive 5xx. */
export class OutlierDetector {
  private readonly hosts: Health[];

  constructor(
    private readonly policy: Policy,
    hostCount: number,
    private readonly clock: Clock,
  ) {
    this.hosts = Array.from({ length: hostCount }, () => ({
      errorsInARow: 0,
      ejections: 0,
      ejectedUntil: 0,
    }));
  }

  isEjected(host: number): boolean {
    return this.clock.now() < (this.hosts[host]?.ejectedUntil ?? 0);
  }

  record(host: number, result: HeaderList | Reset): void {
    const health = this.hosts[host];
    if (!health || this.isEjected(host)) return;
    health.errorsInARow = isServerError(result) ? health.errorsInARow + 1 : 0;
    if (health.errorsInARow < this.policy.consecutiveErrors) return;
    health.errorsInARow = 0;
    const ejected = this.hosts.filter((_, other) => this.isEjected(other)).length;
    if ((ejected + 1) / this.hosts.length <= this.policy.maxEjected) this.eject(health);
  }

  private eject(health: Health): void {
    const { intervalMs, ejectForMs } = this.policy;
    const now = this.clock.now();
    const healthyIntervals = Math.floor((now - health.ejectedUntil) / intervalMs);
    health.ejections = Math.max(0, health.ejections - healthyIntervals) + 1;
    const duration = Math.min(health.ejections * ejectForMs, Math.max(ejectForMs, LONGEST_EJECTION_MS));
    // Envoy looks for hosts to bring back once in each interval.
    health.ejectedUntil = Math.ceil((now + duration) / intervalMs) * intervalMs;
  }
}

function isServerError(result: HeaderList | Reset): boolean {
  if (typeof result === "string") return true;
  return statusOf(result) >= 500 || GRPC_SERVER_ERRORS.includes(getHeader(result, "grpc-status") ?? "");
}
