/** One random incident of each class, as a scenario. The figures of a draw are those after its warm-up. */
import type { FaultFile, ScenarioFile, VariantFile } from "../../src/drill/scenario/format.ts";
import { Dice } from "./dice.ts";
import { drawPartialFaults } from "./faults.ts";
import { drawMesh, ENTRY, type Mesh, widest } from "./mesh.ts";

export const CLASSES = ["partial", "outage", "overload"] as const;
export type IncidentClass = (typeof CLASSES)[number];

export const PLAIN = "plain";
/** The main fault alone, with no retries: the load that counts as 1x. */
export const BASELINE = "baseline";

const [SLOWEST, FASTEST] = [1 / 60, 200];
/** An outage's target holds from this many requests a second for each replica. */
export const BUSY = 5;
const PARTIAL_REQUESTS = 600;
/** Long enough for a busy sidecar to come to rest. */
const HEALTHY_SECONDS = 11;
/** Where every request meets the same fate, a few tell all. */
const FEW_REQUESTS = 20;

export interface Draw {
  name: string;
  /** The kinds of its faults. */
  kinds: string[];
  /** Requests a second for each replica of the service that has most. */
  ratePerReplica: number;
  /** The services whose load is reported. */
  watched: string[];
  file: ScenarioFile;
}

interface Incident {
  kinds: string[];
  watched: string[];
  rate: number;
  /** Counts of requests: before the faults, from then until the figures begin, and in the figures. */
  healthy: number;
  settling: number;
  measured: number;
  faults: FaultFile[];
  variants?: Record<string, VariantFile>;
}

const mark = (count: number): string => `${count} requests`;

/** Sidecars meet an incident when new, or after a healthy spell. */
function healthySpell(dice: Dice, rate: number): number {
  return dice.pick([0, 100, Math.max(100, Math.ceil(rate * HEALTHY_SECONDS))]);
}

/** Without a timeout nobody retries a hang. Meshes have one for all hops, or one that grows towards the entry. */
function addTimeouts(dice: Dice, { file, calls }: Mesh): void {
  const ms = dice.pick([250, 500, 1000]);
  const growth = dice.pick([1, 1, 2]);
  const height = (service: string): number =>
    Math.max(0, ...calls.filter(({ from }) => from === service).map(({ to }) => 1 + height(to)));
  for (const [name, service] of Object.entries(file.services)) {
    if (service.calls) service.perTryTimeout = `${ms * growth ** (height(name) - 1)}ms`;
  }
  if (typeof file.gateway === "object") file.gateway.perTryTimeout = `${ms * growth ** height(ENTRY)}ms`;
}

function partial(dice: Dice, mesh: Mesh): Incident {
  const rate = dice.magnitude(SLOWEST, FASTEST);
  const drawn = drawPartialFaults(dice, mesh, dice.whole(1, 2));
  return {
    kinds: drawn.map(({ kind }) => kind),
    watched: [...drawn.map(({ victim }) => victim), ...mesh.required.slice(-1)],
    rate,
    healthy: healthySpell(dice, rate),
    settling: 0,
    measured: PARTIAL_REQUESTS,
    faults: drawn.map(({ fault }) => fault),
  };
}

const OUTAGES: Record<string, Partial<FaultFile>> = {
  errors: { errors: "100%" },
  "errors after calls": { errors: "100%", status: 500, afterCalls: true },
  hang: { hangs: "100%" },
  down: { down: true },
  gone: { gone: true },
};

function outage(dice: Dice, mesh: Mesh): Incident {
  const replicas = widest(mesh);
  // Most of the range of rates is too quiet for the target, so half of the draws are from the rest.
  const rate = dice.magnitude(dice.chance(0.5) ? BUSY * replicas : SLOWEST, FASTEST);
  const kind = dice.pick(Object.keys(OUTAGES));
  const service = dice.chance(0.6) ? mesh.required.at(-1)! : dice.pick(mesh.required);
  const fault = { service, ...OUTAGES[kind] };
  const others = drawPartialFaults(dice, mesh, dice.whole(0, 1));
  const faults = [fault, ...others.map((other) => other.fault)];
  // An app that is down or gone counts nothing, so the load is that on its callers.
  const watched =
    (fault.down ?? fault.gone)
      ? mesh.calls.filter(({ to }) => to === service).map(({ from }) => from)
      : [service];
  return {
    kinds: [kind, ...others.map((other) => other.kind)],
    watched,
    rate,
    healthy: healthySpell(dice, rate),
    settling: Math.ceil(Math.max(200, 100 * replicas, 10 * rate)),
    measured: Math.ceil(Math.max(300, 40 * replicas, 3 * rate)),
    faults,
    variants: { [PLAIN]: { filter: false, faults, load: { requests: FEW_REQUESTS, warmup: mark(0) } } },
  };
}

function overload(dice: Dice, mesh: Mesh): Incident {
  const rate = dice.magnitude(BUSY, FASTEST);
  const service = mesh.required.at(-1)!;
  const leaf = mesh.file.services[service]!;
  const healthy = dice.pick([2, HEALTHY_SECONDS]) * Math.ceil(rate);

  // Sized so that the leaf is 50% to 85% busy while all is well.
  const callsPerRequest = mesh.calls
    .filter(({ to }) => to === service)
    .reduce((sum, { times }) => sum + times, 0);
  leaf.replicas = Math.min(leaf.replicas!, Math.ceil(rate / 10));
  const callsPerSecond = (rate * callsPerRequest) / leaf.replicas;
  leaf.workers = Math.ceil(callsPerSecond * 0.04);
  const latencyMs = Math.round((10 * dice.whole(50, 85) * leaf.workers) / callsPerSecond);
  leaf.latency = `${latencyMs}ms`;
  const queue = dice.pick([0, 2, 10, undefined]);
  if (queue !== undefined) {
    leaf.queue = queue * leaf.workers;
    leaf.refusal = {
      status: dice.pick([503, 429]),
      cost: `${Math.round(latencyMs * dice.pick([0, 0.1, 0.3]))}ms`,
    };
  }
  mesh.file.defaults!.cancels = dice.chance(0.3);
  addTimeouts(dice, mesh);

  const lasting = dice.chance(0.4);
  const fault = lasting
    ? { service, slowdown: dice.pick([1.5, 2, 3]) }
    : { service, slowdown: dice.whole(3, 8), until: mark(healthy + Math.ceil(rate * dice.whole(1, 3))) };
  const others = drawPartialFaults(dice, mesh, dice.pick([0, 0, 1]));
  return {
    kinds: [lasting ? "lasting slowdown" : "brief slowdown", ...others.map(({ kind }) => kind)],
    watched: [service],
    rate,
    healthy,
    settling: 0,
    measured: Math.ceil(Math.max(300, 10 * rate)),
    faults: [fault, ...others.map((other) => other.fault)],
  };
}

/** `contenders` are the variants to play beside plain retries. */
export function draw(
  incidentClass: IncidentClass,
  seed: number,
  number: number,
  contenders: Record<string, VariantFile>,
): Draw {
  const dice = new Dice(CLASSES.indexOf(incidentClass), seed, number);
  const mesh = drawMesh(dice);
  const incident = { partial, outage, overload }[incidentClass](dice, mesh);
  const { kinds, watched, rate, healthy, settling, measured, faults } = incident;
  if (faults.some(({ hangs }) => hangs) && incidentClass !== "overload") addTimeouts(dice, mesh);

  const name = `${incidentClass}-${seed}-${number}`;
  const file: ScenarioFile = {
    name,
    description: `A ${mesh.shape} at ${rate} requests a second: ${kinds.join(", and ")}.`,
    seed: dice.whole(1, 1_000_000),
    ...mesh.file,
    faults: faults.map((fault) => ({ ...fault, from: mark(healthy) })),
    load: { to: ENTRY, rate, requests: healthy + settling + measured, warmup: mark(healthy + settling) },
    variants: {
      [BASELINE]: {
        filter: false,
        gateway: false,
        defaults: { retries: 0, inboundRetries: false },
        faults: incidentClass === "outage" ? faults.slice(0, 1) : [],
        load: { rate: 0.1, requests: 1, warmup: mark(0) },
      },
      [PLAIN]: { filter: false },
      ...incident.variants,
      ...contenders,
    },
  };
  return { name, kinds, watched, ratePerReplica: rate / widest(mesh), file };
}
