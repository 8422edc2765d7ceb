import type { FaultFile } from "./format.ts";
import { resolveWindow } from "./policy.ts";
import { lookUp, reject, type Path } from "./problem.ts";
import { findTarget, type Targets } from "./services.ts";
import type { Effect, Fault, Service } from "./types.ts";
import { toFraction, toMs } from "./units.ts";

const KINDS = ["errors", "badKeys", "hangs", "delay", "slowdown", "down", "cannotReach"] as const;

function resolveEffect(fault: FaultFile, service: Service, path: Path): Effect {
  const [kind, second] = KINDS.filter((key) => fault[key] !== undefined);
  if (kind === undefined) reject(path, `needs one of: ${KINDS.join(", ")}`);
  if (second !== undefined) reject([...path, second], `cannot go with "${kind}"; write two faults`);
  const refuse = (key: string): never => reject([...path, key], `has no meaning with "${kind}"`);
  const answers = kind === "errors" || kind === "badKeys";
  if (fault.status !== undefined && !answers) refuse("status");
  if (fault.afterCalls !== undefined && !answers && kind !== "hangs") refuse("afterCalls");
  if ((kind === "down" || kind === "cannotReach") && fault.service.includes("/")) {
    reject([...path, "service"], `must be a whole service with "${kind}"`);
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
  if ((fault.replica ?? 1) > service.replicas) {
    reject([...path, "replica"], `${service.name} has only ${service.replicas}`);
  }
  return {
    ...resolveEffect(fault, service, path),
    service: service.name,
    endpoint: fault.service.includes("/") ? target.endpoint : undefined,
    replica: fault.replica === undefined ? undefined : fault.replica - 1,
    window: resolveWindow(fault, path),
  };
}
