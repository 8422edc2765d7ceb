/** Which proxy talks to which, for both runners. */
import type { Sidecar, Variant } from "./types.ts";

/** The sidecars, the relays and the gateway. */
export function proxiesOf({ services, gateway }: Variant): Sidecar[] {
  const all = [...services.values()];
  return [...all, ...all.flatMap(({ relay }) => relay ?? []), ...(gateway ? [gateway] : [])];
}

/** Whose Envoys take a call to the service. Without a `caller`, the call is the load's. */
export function nextHop({ services }: Variant, service: string, caller?: Sidecar): Sidecar {
  const callee = services.get(service)!;
  return callee.relay && caller !== callee.relay ? callee.relay : callee;
}

/** Whether a fault ever cuts the way from the caller's Envoys to a replica of their next hop. */
export function mayBeCut(variant: Variant, caller: Sidecar, dependency: string, host: number): boolean {
  const hop = nextHop(variant, dependency, caller);
  return variant.faults.some((fault) =>
    fault.kind === "cannotReach"
      ? fault.service === caller.name && fault.dependency === dependency
      : fault.kind === "gone" && fault.service === hop.name && (fault.replica ?? host) === host,
  );
}

export function mayBeDown({ faults }: Variant, service: string): boolean {
  return faults.some((fault) => fault.kind === "down" && fault.service === service);
}
