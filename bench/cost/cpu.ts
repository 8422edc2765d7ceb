// CPU per request in a proxy with few requests open.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { excess, type Figure, millicores, shareAtRest } from "./figures.ts";
import { withGrpcDependency } from "./grpc.ts";
import { type Bench, compare, type Round, type Trial } from "./paired.ts";
import { type Certificate, withDependency } from "./sidecar.ts";
import { HEALTHY, TARGETS } from "./targets.ts";
import type { TrafficName } from "./traffic.ts";
import type { VariantName } from "./variants.ts";

const AT_REST: VariantName[] = ["no filter", "floor", "reader", "default"];

function compareWithDependency(bench: Bench, trial: Trial): Promise<Round[]> {
  const use = (dependency: number): Promise<Round[]> => compare(bench, { ...trial, dependency });
  return trial.traffic === "grpc" ? withGrpcDependency(use) : withDependency(trial.certificate, use);
}

async function atRest(bench: Bench, trial: Partial<Trial>, atMost?: number): Promise<Figure[]> {
  const rounds = await compareWithDependency(bench, { names: AT_REST, failing: HEALTHY, ...trial });
  return [
    excess(rounds, "default", "reader", atMost),
    shareAtRest(rounds),
    ...(["no filter", "reader", "default"] as const).map((name) => millicores(rounds, name)),
  ];
}

/** A sidecar, or else a proxy in this role. */
export function healthy(bench: Bench, role?: Trial["role"]): Promise<Figure[]> {
  return atRest(bench, { role }, TARGETS.atRest);
}

export function onTraffic(bench: Bench, traffic: TrafficName): Promise<Figure[]> {
  return atRest(bench, { traffic }, TARGETS.atRestOnMeshTraffic);
}

function makeCertificate(folder: string): Certificate {
  const [certificate, key] = [join(folder, "certificate.pem"), join(folder, "key.pem")];
  const options = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=bench".split(" ");
  execFileSync("openssl", [...options, "-out", certificate, "-keyout", key], { stdio: "ignore" });
  return { certificate, key };
}

export function withTls(bench: Bench): Promise<Figure[]> {
  return atRest(bench, { certificate: makeCertificate(bench.folder) });
}

/** Few and long rounds, so that a sidecar has time to wake. */
export function noisy(bench: Bench): Promise<Figure[]> {
  return atRest({ ...bench, rounds: Math.ceil(bench.rounds / 3) }, { failing: 1 / 100, roundSeconds: 8 });
}

export async function awake(bench: Bench, failing: number, more: VariantName[] = []): Promise<Figure[]> {
  const shown: VariantName[] = ["no filter", "awake", ...more];
  const rounds = await compareWithDependency(bench, { names: ["floor", "0.2.0 awake", ...shown], failing });
  return [
    excess(rounds, "awake", "0.2.0 awake", TARGETS.awake),
    ...shown.map((name) => millicores(rounds, name)),
  ];
}
