import { resolveExpectations } from "./expectations.ts";
import { resolveFault } from "./faults.ts";
import type { LoadFile, ScenarioFile, VariantFile } from "./format.ts";
import { appPolicy, resolveWindow } from "./policy.ts";
import { reject, ScenarioError } from "./problem.ts";
import {
  addRoute,
  findTarget,
  listTargets,
  resolveFilter,
  resolveServices,
  type Targets,
} from "./services.ts";
import type { Load, Scenario, Service, Sidecar, Target, Variant } from "./types.ts";
import { toMark, toMs } from "./units.ts";
import { validateScenario } from "./validate.ts";

export const GATEWAY = "gateway";
const DEFAULT_VARIANTS: Record<string, VariantFile> = { without: { filter: false }, with: {} };

function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Maps merge key by key; anything else is replaced. */
function merge<T>(base: T, changes: unknown): T {
  if (changes === undefined) return base;
  if (!isMap(base) || !isMap(changes)) return changes as T;
  const changed = Object.entries(changes).map(([key, value]) => [key, merge(base[key], value)]);
  return { ...base, ...(Object.fromEntries(changed) as object) };
}

function applyChanges(file: ScenarioFile, changes: VariantFile): ScenarioFile {
  const changed = merge(file, changes);
  const load = { ...changed.load };
  // Choosing one kind of load in a variant drops the other.
  if (changes.load?.rate !== undefined) load.clients = changes.load.clients;
  else if (changes.load?.clients !== undefined) load.rate = load.rateChanges = undefined;
  // `true` asks for the filter, not for another config.
  const filter = changes.filter === true && isMap(file.filter) ? file.filter : changed.filter;
  return { ...changed, load, filter };
}

/** By the graph and not by the order of keys alone, which tools that sort keys would change. */
function entryOf(services: Map<string, Service>): string {
  const called = new Set([...services.values()].flatMap(({ dependencies }) => [...dependencies.keys()]));
  const names = [...services.keys()];
  return names.find((name) => !called.has(name)) ?? names[0]!;
}

function loadTargets(to: NonNullable<LoadFile["to"]>, targets: Targets): Target[] {
  const path = ["load", "to"];
  if (typeof to === "string") return [findTarget(targets, to, path)];
  if (Array.isArray(to)) return to.map((text, index) => findTarget(targets, text, [...path, index]));
  // Spread out, so that any stretch of the load has about the weights asked for.
  const turns = Object.entries(to).flatMap(([text, weight]) => {
    const target = findTarget(targets, text, [...path, text]);
    return Array.from({ length: weight }, (_, turn) => ({ target, due: (turn + 0.5) / weight }));
  });
  if (turns.length === 0) reject(path, "must not be empty");
  return turns.sort((a, b) => a.due - b.due).map((turn) => turn.target);
}

function resolvePace({ rate, rateChanges, clients }: LoadFile): Load["pace"] {
  if (rate === undefined) {
    if (rateChanges) reject(["load", "rateChanges"], `needs "rate", which holds until the first change`);
    return { clients: clients ?? 8 };
  }
  if (clients !== undefined) reject(["load", "rate"], `cannot go with "clients"`);
  const rates = [{ fromMs: 0, perSecond: rate }];
  for (const [index, change] of (rateChanges ?? []).entries()) {
    const fromMs = toMs(change.at);
    if (fromMs <= rates.at(-1)!.fromMs)
      reject(["load", "rateChanges", index, "at"], "must be after the change before it");
    rates.push({ fromMs, perSecond: change.rate });
  }
  return { rates };
}

function resolveLoad(load: LoadFile, services: Map<string, Service>, targets: Targets): Load {
  const requests = load.requests ?? (load.duration === undefined ? 200 : Infinity);
  const durationMs = load.duration === undefined ? Infinity : toMs(load.duration);
  const warmup = load.warmup === undefined ? undefined : toMark(load.warmup);
  if (warmup && ("ms" in warmup ? warmup.ms >= durationMs : warmup.requests >= requests)) {
    reject(["load", "warmup"], "takes up the whole load");
  }
  return {
    targets: loadTargets(load.to ?? entryOf(services), targets),
    requests,
    durationMs,
    pace: resolvePace(load),
    client: appPolicy({ appRetries: load.clientRetries, appTimeout: load.timeout ?? "30s" }),
    users: load.users ?? (load.clientRetries === undefined ? undefined : Infinity),
    warmup,
    requestsPerTrace: load.requestsPerTrace ?? 1,
  };
}

/** `defaults` do not reach the gateway: whether it retries is a choice of its own. */
function resolveGateway(file: ScenarioFile, load: Load): Sidecar | undefined {
  if (!file.gateway) return undefined;
  if (Object.hasOwn(file.services, GATEWAY)) reject(["services", GATEWAY], "the gateway has this name");
  const filter = resolveFilter(GATEWAY, file.filter);
  const gateway: Sidecar = { name: GATEWAY, role: "edge", replicas: 1, filter, dependencies: new Map() };
  const policy = file.gateway === true ? {} : file.gateway;
  for (const target of load.targets) addRoute(gateway, target, policy, [GATEWAY]);
  return gateway;
}

function resolveVariant(name: string, file: ScenarioFile, folder: string): Variant {
  const targets = listTargets(file);
  const services = resolveServices(file, targets, folder);
  const load = resolveLoad(file.load ?? {}, services, targets);
  const phases = Object.entries(file.phases ?? {});
  const faults = (file.faults ?? []).map((fault, index) =>
    resolveFault(fault, services, targets, ["faults", index]),
  );
  for (const [index, { kind, service }] of faults.entries()) {
    const hasProxy = file.gateway || services.get(service)!.relay;
    if (kind === "gone" && !hasProxy && load.targets.some((target) => target.service === service)) {
      reject(["faults", index, kind], `the load goes straight to ${service}; add "gateway: true"`);
    }
  }
  return {
    name,
    seed: file.seed ?? 1,
    services,
    gateway: resolveGateway(file, load),
    faults,
    load,
    phases: new Map(phases.map(([phase, window]) => [phase, resolveWindow(window, ["phases", phase])])),
  };
}

/** Checks a scenario as written, and fills in its defaults. Its paths start in `folder`. Throws a ScenarioError. */
export function resolveScenario(input: unknown, fallbackName = "scenario", folder = "."): Scenario {
  const file = validateScenario(input);
  const variants = Object.entries(file.variants ?? DEFAULT_VARIANTS).map(([name, changes]) => {
    try {
      return resolveVariant(name, applyChanges(file, changes), folder);
    } catch (error) {
      if (!(error instanceof ScenarioError)) throw error;
      throw new ScenarioError(error.problems.map((problem) => ({ ...problem, variant: name })));
    }
  });
  if (variants.length === 0) reject(["variants"], "must not be empty");
  return {
    name: file.name ?? fallbackName,
    description: file.description?.trim() ?? "",
    variants,
    expectations: resolveExpectations(file.expect ?? [], variants),
  };
}
