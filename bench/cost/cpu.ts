// CPU per request in a proxy with few requests open.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { cpu, type Figure, overRelease, ratio, shareAtRest } from "./figures.ts";
import { type Bench, compare, type Round, type Trial } from "./paired.ts";
import { type Certificate, withDependency } from "./sidecar.ts";
import { HEALTHY, TARGETS } from "./targets.ts";
import type { VariantName } from "./variants.ts";

function compareWithDependency(bench: Bench, trial: Trial): Promise<Round[]> {
  return withDependency(trial.certificate, (dependency) => compare(bench, { ...trial, dependency }));
}

function atRest(rounds: Round[], atMost?: number): Figure[] {
  return [{ ...ratio(rounds, "adaptive"), atMost }, shareAtRest(rounds)];
}

export async function healthy(bench: Bench): Promise<Figure[]> {
  const names: VariantName[] = ["floor", "adaptive", "Lua", "no filter"];
  const rounds = await compareWithDependency(bench, { names, failing: HEALTHY });
  return [
    ...atRest(rounds, TARGETS.atRest),
    { ...ratio(rounds, "adaptive", "Lua"), under: 1 },
    ratio(rounds, "Lua"),
    ratio(rounds, "no filter"),
    cpu(rounds, "floor"),
  ];
}

function makeCertificate(folder: string): Certificate {
  const [certificate, key] = [join(folder, "certificate.pem"), join(folder, "key.pem")];
  const options = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=bench".split(" ");
  execFileSync("openssl", [...options, "-out", certificate, "-keyout", key], { stdio: "ignore" });
  return { certificate, key };
}

export async function withTls(bench: Bench): Promise<Figure[]> {
  const certificate = makeCertificate(bench.folder);
  const names: VariantName[] = ["floor", "adaptive", "ownership"];
  const rounds = await compareWithDependency(bench, { names, failing: HEALTHY, certificate });
  return [...atRest(rounds, TARGETS.atRestWithTls), ratio(rounds, "ownership")];
}

/** Few and long rounds, so that a sidecar has time to wake. */
export async function noisy(bench: Bench): Promise<Figure[]> {
  const trial: Trial = { names: ["floor", "adaptive"], failing: 1 / 100, roundSeconds: 8 };
  return atRest(await compareWithDependency({ ...bench, rounds: Math.ceil(bench.rounds / 3) }, trial));
}

export async function asProxy(bench: Bench, role: Trial["role"]): Promise<Figure[]> {
  const rounds = await compareWithDependency(bench, { names: ["floor", "adaptive"], failing: HEALTHY, role });
  return atRest(rounds, TARGETS.atRest);
}

export async function answeredDirectly(bench: Bench): Promise<Figure[]> {
  const rounds = await compare(bench, { names: ["floor", "adaptive", "Lua"], failing: HEALTHY });
  return [...atRest(rounds), ratio(rounds, "Lua")];
}

export async function awake(bench: Bench, failing: number, more: VariantName[] = []): Promise<Figure[]> {
  const held: VariantName[] = ["ownership", "adaptive, awake"];
  const names: VariantName[] = ["0.1.0", ...held, ...more];
  const rounds = await compareWithDependency(bench, { names: ["floor", ...names], failing });
  return [
    ...names.map((name) => ratio(rounds, name)),
    ...held.map((name) => ({ ...overRelease(rounds, name), atMost: TARGETS.awakeOverRelease })),
  ];
}

/** The least that each way to rest can cost. */
export async function readsAlone(bench: Bench): Promise<Figure[]> {
  const names: VariantName[] = ["reads responses", "reads responses, removes a mark", "reads both"];
  const rounds = await compareWithDependency(bench, { names: ["floor", ...names], failing: HEALTHY });
  return names.map((name) => ratio(rounds, name));
}
