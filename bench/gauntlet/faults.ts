/** Faults that leave a service working in part. */
import type { FaultFile } from "../../src/drill/scenario/format.ts";
import type { Dice } from "./dice.ts";
import type { Mesh } from "./mesh.ts";

/** The most that the faults of one service may fail of its attempts, together. */
const WORST_SHARE = 0.55;

export interface PartialFault {
  kind: string;
  faults: FaultFile[];
  /** The service whose attempts fail, and the share of them that does. */
  victim: string;
  share: number;
}

type Drawn = Omit<PartialFault, "kind"> | undefined;

const replicasOf = (mesh: Mesh, service: string): number => mesh.file.services[service]!.replicas!;

function someShare(dice: Dice, service: string, key: "errors" | "badKeys" | "hangs", more = {}): Drawn {
  const percent = dice.whole(1, Math.round(100 * WORST_SHARE));
  return { faults: [{ service, [key]: `${percent}%`, ...more }], victim: service, share: percent / 100 };
}

function oneReplica(dice: Dice, mesh: Mesh, service: string, effect: Partial<FaultFile>): Drawn {
  const replicas = replicasOf(mesh, service);
  return {
    faults: [{ service, replica: dice.whole(1, replicas), ...effect }],
    victim: service,
    share: 1 / replicas,
  };
}

function oneZone(dice: Dice, mesh: Mesh, effect: Partial<FaultFile>): Drawn {
  const { from, to } = dice.pick(mesh.calls);
  const replicas = replicasOf(mesh, from);
  const callsFrom = { service: from, replica: dice.whole(1, replicas) };
  return { faults: [{ service: to, ...effect, callsFrom }], victim: to, share: 1 / replicas };
}

/** Undefined where the mesh has no place for the fault. */
const KINDS: Record<string, (dice: Dice, mesh: Mesh) => Drawn> = {
  "flaky leaf": (dice, { required }) => someShare(dice, required.at(-1)!, "errors"),
  "flaky service": (dice, { required }) =>
    someShare(dice, dice.pick(required), "errors", { afterCalls: dice.chance(0.5) }),
  "bad keys": (dice, { required }) => someShare(dice, dice.pick(required), "badKeys", { status: 500 }),
  "some hang": (dice, { required }) => someShare(dice, dice.pick(required), "hangs"),
  "bad replica": (dice, mesh) =>
    oneReplica(
      dice,
      mesh,
      dice.pick(mesh.required),
      dice.pick([{ errors: "100%" }, { errors: "100%", afterCalls: true }, { down: true }, { gone: true }]),
    ),
  "cut-off replica": (dice, mesh) => {
    const { from, to } = dice.pick(mesh.calls);
    return oneReplica(dice, mesh, from, { cannotReach: to });
  },
  "bad zone": (dice, mesh) => oneZone(dice, mesh, { errors: "100%" }),
  "zone that hangs": (dice, mesh) => oneZone(dice, mesh, { hangs: "100%" }),
  // With no queue and no limit, so that more load does it no harm.
  "slower and flaky": (dice, { required }) => {
    const flaky = someShare(dice, required.at(-1)!, "errors")!;
    return {
      ...flaky,
      faults: [...flaky.faults, { service: flaky.victim, delay: `${dice.pick([20, 40, 60])}ms` }],
    };
  },
  "dead optional": (dice, { optional }) => {
    if (optional.length === 0) return undefined;
    const service = dice.pick(optional);
    return {
      faults: [{ service, ...dice.pick([{ errors: "100%" }, { down: true }]) }],
      victim: service,
      share: 0,
    };
  },
};

const FAULT_KINDS = Object.keys(KINDS);

function failingShare(faults: PartialFault[], service: string): number {
  return 1 - faults.reduce((left, { victim, share }) => (victim === service ? left * (1 - share) : left), 1);
}

export function drawPartialFaults(dice: Dice, mesh: Mesh, count: number): PartialFault[] {
  const faults: PartialFault[] = [];
  while (faults.length < count) {
    const kind = dice.pick(FAULT_KINDS);
    const drawn = KINDS[kind]!(dice, mesh);
    if (!drawn) continue;
    const fault = { kind, ...drawn };
    if (failingShare([...faults, fault], fault.victim) <= WORST_SHARE + 1e-9) faults.push(fault);
  }
  return faults;
}
