/** Random meshes, before anything goes wrong in them. */
import type { CallsFile, ScenarioFile, ServiceFile } from "../../src/drill/scenario/format.ts";
import type { Dice } from "./dice.ts";

export const ENTRY = "front";
const REPLICAS = [1, 1, 1, 2, 2, 3, 3, 3, 5, 5, 10, 20];
/** So that a drill can start any draw on real Envoys. */
const MOST_SIDECARS = 60;
const LESS_CONTEXT: ServiceFile["forwards"][] = [["trace"], ["baggage"], ["request-id"], "none"];

type Services = Record<string, ServiceFile>;

export interface Mesh {
  shape: string;
  /** What else is notable about it. */
  traits: string[];
  file: ScenarioFile;
  /** Services without which a request fails, the entry left out. The last is a leaf. */
  required: string[];
  optional: string[];
  /** `times` for each request of the caller. */
  calls: { from: string; to: string; times: number }[];
}

/** `hops` services in a row from the entry. The last of them makes `calls`. */
function trunk(hops: number, calls: CallsFile): Services {
  const names = [ENTRY, "api", "logic", "data", "proxy"].slice(0, hops);
  return Object.fromEntries(
    names.map((name, hop) => [name, { calls: hop + 1 < hops ? [names[hop + 1]!] : calls }]),
  );
}

function together(dice: Dice, targets: string[]): CallsFile {
  return dice.chance(0.7) ? [{ parallel: targets, ...(dice.chance(0.4) && { failFast: true }) }] : targets;
}

const SHAPES: Record<string, (dice: Dice) => Services> = {
  chain: (dice) => ({ ...trunk(dice.whole(2, 5), ["store"]), store: {} }),
  "fan-out": (dice) => {
    // To several services, or several times to one.
    const distinct = dice.chance(0.5);
    const leaves = Array.from({ length: dice.whole(2, 5) }, (_, n) => (distinct ? `store${n + 1}` : "store"));
    return {
      ...trunk(dice.whole(2, 3), together(dice, leaves)),
      ...Object.fromEntries(leaves.map((leaf) => [leaf, {}])),
    };
  },
  diamond: (dice) => ({
    ...trunk(dice.whole(1, 2), together(dice, ["left", "right"])),
    left: { calls: ["store"] },
    right: { calls: ["store"] },
    store: {},
  }),
};

function callsOf(services: Services): Mesh["calls"] {
  return Object.entries(services).flatMap(([from, { calls = [] }]) => {
    const all = calls.flatMap((step) =>
      typeof step === "object" && "parallel" in step ? step.parallel : step,
    );
    const targets = all.map((call) => (typeof call === "string" ? call : call.to));
    return [...new Set(targets)].map((to) => ({
      from,
      to,
      times: targets.filter((other) => other === to).length,
    }));
  });
}

function addOptionalCall(dice: Dice, services: Services, to: string): void {
  const caller = dice.pick(Object.values(services).filter(({ calls }) => calls));
  const call = { to, optional: true };
  caller.calls = dice.chance(0.5) ? [call, ...caller.calls!] : [...caller.calls!, call];
  services[to] = {};
}

export function widest({ file }: Mesh): number {
  return Math.max(...Object.values(file.services).map(({ replicas = 1 }) => replicas));
}

export function drawMesh(dice: Dice): Mesh {
  const shape = dice.pick(Object.keys(SHAPES));
  const services = SHAPES[shape]!(dice);
  const required = Object.keys(services).slice(1);
  const optional = ["ads", "cache"].slice(0, dice.pick([0, 0, 1, 1, 2]));
  for (const name of optional) addOptionalCall(dice, services, name);

  const all = Object.values(services);
  do for (const service of all) service.replicas = dice.pick(REPLICAS);
  while (all.reduce((sum, { replicas = 1 }) => sum + replicas, 0) > MOST_SIDECARS);

  const forgetfulShare = dice.pick([0, 0, 0, 0.3, 1]);
  for (const service of all) {
    if (!service.calls) service.latency = `${dice.pick([1, 2, 5, 20])}ms`;
    else if (dice.chance(forgetfulShare)) service.forwards = dice.pick(LESS_CONTEXT);
  }

  const protocol = dice.pick(["http", "http", "grpc"] as const);
  const urls = dice.pick(["keyed", "keyed", "fixed"] as const);
  const file: ScenarioFile = { defaults: { protocol, urls }, services };
  const calls = callsOf(services);
  const traits = [];
  if (dice.chance(0.2)) {
    services[dice.pick(calls).from]!.filter = false;
    traits.push("a caller without the filter");
  }
  return { shape, traits, file, required, optional, calls };
}

/** The number of hops on the longest way down from a service. */
export function height({ calls }: Pick<Mesh, "calls">, service = ENTRY): number {
  return Math.max(
    0,
    ...calls.filter(({ from }) => from === service).map(({ to }) => 1 + height({ calls }, to)),
  );
}
