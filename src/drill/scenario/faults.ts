import type { FaultFile } from "./format.ts";
import { resolveWindow } from "./policy.ts";
import { lookUp, reject, type Path } from "./problem.ts";
import { findTarget, type Targets } from "./services.ts";
import type { Effect, Fault, Service, Variant } from "./types.ts";
import { type Mark, toFraction, toMs } from "./units.ts";

const KINDS = ["errors", "badKeys", "hangs", "delay", "slowdown", "down", "gone", "cannotReach"] as const;

/** The other faults act on one request at a time. */
export function cutsConnections({ kind }: Pick<Effect, "kind">): boolean {
  return kind === "down" || kind === "gone" || kind === "cannotReach";
}

/** Where each fault ends, and where the rate changes. Empty if a fault lasts, since nothing recovers from that. */
export function troubleEnds({ faults, load: { pace } }: Variant): Mark[] {
  const ends = faults.flatMap(({ window }) => window.until ?? []);
  if (ends.length < faults.length) return [];
  return "rates" in pace ? [...ends, ...pace.rates.slice(1).map(({ fromMs }) => ({ ms: fromMs }))] : ends;
}

function resolveReplica(replica: number | undefined, service: Service, path: Path): number | undefined {
  if (replica === undefined) return undefined;
  if (replica > service.replicas)
    reject([...path, "replica"], `${service.name} has only ${service.replicas}`);
  return replica - 1;
}

function resolveCaller(
  caller: NonNullable<FaultFile["callsFrom"]>,
  callee: string,
  services: Map<string, Service>,
  path: Path,
): Fault["callsFrom"] {
  const service = lookUp(services, caller.service, "service", [...path, "service"]);
  if (!service.dependencies.has(callee))
    reject([...path, "service"], `${service.name} does not call ${callee}`);
  return { service: service.name, replica: resolveReplica(caller.replica, service, path) };
}

function resolveEffect(fault: FaultFile, service: Service, path: Path): Effect {
  const [kind, second] = KINDS.filter((key) => fault[key] !== undefined);
  if (kind === undefined) reject(path, `needs one of: ${KINDS.join(", ")}`);
  if (second !== undefined) reject([...path, second], `cannot go with "${kind}"; write two faults`);
  const refuse = (key: string): never => reject([...path, key], `has no meaning with "${kind}"`);
  const answers = kind === "errors" || kind === "badKeys";
  if (fault.status !== undefined && !answers) refuse("status");
  if (fault.afterCalls !== undefined && !answers && kind !== "hangs") refuse("afterCalls");
  if (cutsConnections({ kind })) {
    if (fault.service.includes("/")) reject([...path, "service"], `must be a whole service with "${kind}"`);
    if (fault.callsFrom) refuse("callsFrom");
  }

  switch (kind) {
    case "delay":
      return { kind, ms: toMs(fault.delay!) };
    case "slowdown":
      if (service.endpoints.every((endpoint) => endpoint.latencyMs === 0)) {
        reject([...path, kind], `${service.name} has no "latency" to multiply`);
      }
      return { kind, factor: fault.slowdown! };
    case "down":
    case "gone":
      return { kind };
    case "cannotReach": {
      const what = `dependency of ${service.name}`;
      return {
        kind,
        dependency: lookUp(service.dependencies, fault.cannotReach!, what, [...path, kind]).name,
      };
    }
    default:
      return {
        kind,
        share: toFraction(fault[kind]!),
        status: fault.status ?? 503,
        afterCalls: fault.afterCalls ?? false,
      };
  }
}

export function resolveFault(
  fault: FaultFile,
  services: Map<string, Service>,
  targets: Targets,
  path: Path,
): Fault {
  const target = findTarget(targets, fault.service, [...path, "service"]);
  const service = services.get(target.service)!;
  return {
    ...resolveEffect(fault, service, path),
    service: service.name,
    endpoint: fault.service.includes("/") ? target.endpoint : undefined,
    replica: resolveReplica(fault.replica, service, path),
    callsFrom:
      fault.callsFrom && resolveCaller(fault.callsFrom, service.name, services, [...path, "callsFrom"]),
    window: resolveWindow(fault, path),
  };
}
