/** What goes wrong in each class of draw. Times are in seconds from the onset. */
import type { FaultFile } from "../../src/drill/scenario/format.ts";
import type { Dice } from "./dice.ts";
import { drawPartialFaults } from "./faults.ts";
import { type Mesh, widest } from "./mesh.ts";

const [SLOWEST, FASTEST] = [1 / 60, 120];
/** An outage's target holds from this many requests a second for each replica. */
export const BUSY = 5;
const PARTIAL_REQUESTS = 600;
/** After a fault that leaves no queue, the retries that it caused need this long to end. */
const CALMING_SECONDS = 3;
const DRAINING_SECONDS = 30;

export interface Incident {
  kinds: string[];
  /** The services whose load is reported. */
  watched: string[];
  rate: number;
  faults: FaultFile[];
  faultsUntil: number;
  /** The figures are of the requests sent in this time. */
  measured: [from: number, until: number];
  /** From then on, every request should be served again. */
  wellFrom: number;
}

/** `drawRate` picks a rate of requests in a range. */
type DrawIncident = (dice: Dice, mesh: Mesh, drawRate: (least: number, most: number) => number) => Incident;

const partial: DrawIncident = (dice, mesh, drawRate) => {
  const rate = drawRate(SLOWEST, FASTEST);
  const drawn = drawPartialFaults(dice, mesh, dice.whole(1, 2));
  const seconds = PARTIAL_REQUESTS / rate;
  return {
    kinds: drawn.map(({ kind }) => kind),
    watched: [...drawn.map(({ victim }) => victim), ...mesh.required.slice(-1)],
    rate,
    faults: drawn.flatMap(({ faults }) => faults),
    faultsUntil: seconds,
    measured: [0, seconds],
    wellFrom: seconds + CALMING_SECONDS,
  };
};

const OUTAGES: Record<string, Partial<FaultFile>> = {
  errors: { errors: "100%" },
  "errors after calls": { errors: "100%", status: 500, afterCalls: true },
  hang: { hangs: "100%" },
  down: { down: true },
  gone: { gone: true },
};

function drawOutage(dice: Dice, mesh: Mesh): { kind: string; fault: FaultFile; watched: string[] } {
  const kind = dice.pick(Object.keys(OUTAGES));
  const service = dice.chance(0.6) ? mesh.required.at(-1)! : dice.pick(mesh.required);
  const fault = { service, ...OUTAGES[kind] };
  // An app that is down or gone counts nothing, so the load is that on its callers.
  const callers = mesh.calls.filter(({ to }) => to === service).map(({ from }) => from);
  return { kind, fault, watched: (fault.down ?? fault.gone) ? callers : [service] };
}

const outage: DrawIncident = (dice, mesh, drawRate) => {
  const replicas = widest(mesh);
  // Most of the range of rates is too quiet for the target, so most draws are from the rest.
  const rate = drawRate(dice.chance(0.7) ? BUSY * replicas : SLOWEST, FASTEST);
  const { kind, fault, watched } = drawOutage(dice, mesh);
  const others = drawPartialFaults(dice, mesh, dice.whole(0, 1));
  const settled = Math.max(10, Math.max(200, 100 * replicas) / rate);
  const end = settled + Math.max(3, Math.max(300, 40 * replicas) / rate);
  return {
    kinds: [kind, ...others.map((other) => other.kind)],
    watched,
    rate,
    faults: [fault, ...others.flatMap(({ faults }) => faults)],
    faultsUntil: end,
    measured: [settled, end],
    wellFrom: end + CALMING_SECONDS,
  };
};

const short: DrawIncident = (dice, mesh, drawRate) => {
  const rate = drawRate(10, FASTEST);
  const { kind, fault, watched } = drawOutage(dice, mesh);
  const seconds = dice.magnitude(0.3, 4);
  return {
    kinds: [kind, seconds < 1 ? "under 1 s" : "1 to 4 s"],
    watched,
    rate,
    faults: [fault],
    faultsUntil: seconds,
    measured: [0, seconds],
    wellFrom: seconds + CALMING_SECONDS,
  };
};

/** Sizes the leaf so that it is 50% to 85% busy while all is well. */
function limitLeaf(dice: Dice, mesh: Mesh, service: string, rate: number): void {
  const leaf = mesh.file.services[service]!;
  const callsPerRequest = mesh.calls
    .filter(({ to }) => to === service)
    .reduce((sum, { times }) => sum + times, 0);
  leaf.replicas = Math.min(leaf.replicas!, Math.ceil(rate / 10));
  const callsPerSecond = (rate * callsPerRequest) / leaf.replicas;
  leaf.workers = Math.ceil(callsPerSecond * 0.04);
  const latencyMs = Math.round((10 * dice.whole(50, 85) * leaf.workers) / callsPerSecond);
  leaf.latency = `${latencyMs}ms`;
  const queue = dice.pick([0, 2, 10, undefined]);
  if (queue === undefined) return;
  leaf.queue = queue * leaf.workers;
  leaf.refusal = {
    status: dice.pick([503, 429]),
    cost: `${Math.round(latencyMs * dice.pick([0, 0.1, 0.3]))}ms`,
  };
}

const overload: DrawIncident = (dice, mesh, drawRate) => {
  const rate = drawRate(BUSY, FASTEST);
  const service = mesh.required.at(-1)!;
  limitLeaf(dice, mesh, service, rate);
  mesh.file.defaults!.cancels = dice.chance(0.3);
  const isLong = dice.chance(0.4);
  const slowdown = isLong ? dice.pick([1.5, 2, 3]) : dice.whole(3, 8);
  const seconds = isLong ? 10 : dice.whole(1, 3);
  const others = drawPartialFaults(dice, mesh, dice.pick([0, 0, 1]));
  return {
    kinds: [isLong ? "long slowdown" : "brief slowdown", ...others.map(({ kind }) => kind)],
    watched: [service],
    rate,
    faults: [{ service, slowdown }, ...others.flatMap(({ faults }) => faults)],
    faultsUntil: seconds,
    measured: [0, seconds + DRAINING_SECONDS],
    wellFrom: seconds + DRAINING_SECONDS,
  };
};

export const INCIDENTS = { partial, outage, overload, short };
