/** One random incident of each class, as a scenario. */
import type { ScenarioFile, VariantFile } from "../../src/drill/scenario/format.ts";
import { Dice } from "./dice.ts";
import { INCIDENTS } from "./incidents.ts";
import { drawMesh, ENTRY, widest } from "./mesh.ts";
import { addCircuitBreakers, addRetries, addTimeouts, type Retrier } from "./policy.ts";

export type IncidentClass = keyof typeof INCIDENTS;
export const CLASSES = Object.keys(INCIDENTS) as IncidentClass[];

export const PLAIN = "plain";
export const NO_RETRIES = "no retries";
/** One request that meets an outage's main fault, or no fault: the load that counts as 1x. */
export const BASELINE = "baseline";

export const MEASURED = "measured";
export const AFTERWARDS = "afterwards";

/** Long enough for a busy sidecar to come to rest. */
const HEALTHY_SECONDS = 11;
const REQUESTS_AFTERWARDS = 50;
/** Where every request meets the same fate, a few tell all. */
const FEW_REQUESTS = 5;
/** The most tries that stack up on one path. An overload keeps up its storm for all of a long run. */
const WORST_STORM: Record<IncidentClass, number> = { partial: 256, outage: 256, overload: 32, short: 256 };

export interface Lot {
  incidentClass: IncidentClass;
  seed: number;
  number: number;
  /** The variants to play beside plain retries and no retries. */
  contenders: Record<string, VariantFile>;
  /** A slower draw gets this rate. */
  leastRate?: number;
}

export interface Draw {
  lot: Lot;
  name: string;
  retrier: Retrier;
  /** The kinds of its faults, and the traits of its mesh. */
  kinds: string[];
  /** Requests a second for each replica of the service that has most. */
  ratePerReplica: number;
  /** The services whose load is reported. */
  watched: string[];
  /** From the end of the faults until every request should be served. */
  graceSeconds: number;
  /** The times of the phase that is measured. */
  measuredMs: number[];
  file: ScenarioFile;
}

export function labelsOf({ kinds, retrier }: Draw): string[] {
  return [...kinds, `retries by ${retrier}`];
}

export function draw(lot: Lot): Draw {
  const { incidentClass, seed, number, contenders, leastRate = 0 } = lot;
  const dice = new Dice(CLASSES.indexOf(incidentClass), seed, number);
  const mesh = drawMesh(dice);
  const retrier = addRetries(dice, mesh, WORST_STORM[incidentClass]);
  const drawRate = (least: number, most: number): number => Math.max(leastRate, dice.magnitude(least, most));
  const { kinds, watched, rate, faults, faultsUntil, measured, wellFrom } = INCIDENTS[incidentClass](
    dice,
    mesh,
    drawRate,
  );
  const needsTimeouts = incidentClass === "overload" || faults.some(({ hangs }) => hangs);
  if (needsTimeouts || (retrier !== "Envoy" && dice.chance(0.5))) addTimeouts(dice, mesh);
  if (dice.chance(0.2)) addCircuitBreakers(dice, mesh, rate);

  // Sidecars meet an incident when new, or after a healthy spell. No service is full or restarts before it has served.
  const isSudden = incidentClass === "overload" || incidentClass === "short";
  const onset = dice.pick([
    isSudden ? 2 : 0,
    isSudden ? 2 : 100 / rate,
    Math.max(HEALTHY_SECONDS, isSudden ? 0 : 100 / rate),
  ]);
  const at = (seconds: number): string => `${Math.round(1000 * (onset + seconds))}ms`;
  const noRetries: VariantFile = {
    filter: false,
    defaults: { retries: 0, appRetries: false, inboundRetries: false },
    ...(mesh.file.gateway && { gateway: { retries: 0 } }),
    load: { clientRetries: false },
  };

  const name = `${incidentClass}-${seed}-${number}`;
  const allKinds = [...kinds, ...mesh.traits];
  const file: ScenarioFile = {
    name,
    description: `A ${mesh.shape} at ${rate} requests a second, retries by ${retrier}: ${allKinds.join(", ")}.`,
    seed: dice.whole(1, 1_000_000),
    ...mesh.file,
    faults: faults.map((fault) => ({ ...fault, from: at(0), until: at(faultsUntil) })),
    load: {
      ...mesh.file.load,
      to: ENTRY,
      rate,
      requests: Math.ceil((onset + wellFrom) * rate) + REQUESTS_AFTERWARDS,
    },
    phases: {
      [MEASURED]: { from: at(measured[0]), until: at(measured[1]) },
      [AFTERWARDS]: { from: at(wellFrom) },
    },
    variants: {
      [BASELINE]: {
        ...noRetries,
        faults: incidentClass === "outage" ? faults.slice(0, 1) : [],
        load: { ...noRetries.load, requests: 1 },
      },
      [PLAIN]: {
        filter: false,
        ...(incidentClass === "outage" && { faults, load: { requests: FEW_REQUESTS } }),
      },
      ...(incidentClass === "overload" && { [NO_RETRIES]: noRetries }),
      ...contenders,
    },
  };
  const ratePerReplica = rate / widest(mesh);
  return {
    lot,
    name,
    retrier,
    kinds: allKinds,
    watched,
    ratePerReplica,
    measuredMs: measured.map((seconds) => 1000 * (onset + seconds)),
    graceSeconds: wellFrom - faultsUntil,
    file,
  };
}
