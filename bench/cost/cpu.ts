// CPU per request in a sidecar with few requests open.

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { buildBaseline } from "./baselines.ts";
import { type Bench, expectMetric, type Figure, ratio, withSidecars } from "./bench.ts";
import { measure, type Round, spread, type Traffic } from "./paired.ts";
import { KINDS, recordHostCalls } from "./recording.ts";
import { type Certificate, type Filter, type Setup, startDependency, wasmFilter } from "./sidecar.ts";

const GOALS: Record<Traffic, number> = { "/orders": 1.1, "/fail/orders": 1.3 };

/** Two Envoys with one config differ by a few percent for as long as they run, so each round starts new ones. */
async function compare(
  { filters, rounds: count }: Comparison,
  setup: Setup,
  path: Traffic,
): Promise<Round[]> {
  const rounds: Round[] = [];
  while (rounds.length < count) {
    await withSidecars(filters, setup, async (sidecars) => {
      rounds.push(...(await measure(sidecars, path, 1)));
      const isOneKind = (kinds: number[]): boolean => kinds.length === 1 && kinds[0]! > 0;
      await expectMetric(sidecars.buckstop!, "buckstop_links_total", isOneKind);
    });
  }
  return rounds;
}

interface Comparison {
  filters: Record<string, Filter>;
  rounds: number;
}

async function compareWithDependency(
  bench: Bench,
  path: Traffic,
  certificate?: Certificate,
): Promise<Round[]> {
  const dependency = await startDependency(certificate);
  const setup = { dependency: dependency.port("answer"), certificate };
  return compare(bench, setup, path).finally(() => dependency.stop());
}

function ratios(rounds: Round[], atMost?: number): Figure[] {
  return [
    { name: "CPU per request, no filter", unit: "us", ...spread(rounds, (round) => round.none!) },
    ratio(rounds, "buckstop", "none"),
    ratio(rounds, "none", "floor"),
    ratio(rounds, "lua", "floor"),
    { ...ratio(rounds, "buckstop", "floor"), atMost },
  ];
}

export async function answeredDirectly(bench: Bench, path: Traffic): Promise<Figure[]> {
  return ratios(await compare(bench, {}, path), GOALS[path]);
}

export async function answeredByDependency(bench: Bench, path: Traffic): Promise<Figure[]> {
  return ratios(await compareWithDependency(bench, path), GOALS[path]);
}

function makeCertificate(folder: string): Certificate {
  const [certificate, key] = [join(folder, "certificate.pem"), join(folder, "key.pem")];
  const options = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=bench".split(" ");
  execFileSync("openssl", [...options, "-out", certificate, "-keyout", key], { stdio: "ignore" });
  return { certificate_chain: { filename: certificate }, private_key: { filename: key } };
}

export async function withTls(bench: Bench): Promise<Figure[]> {
  const rounds = await compareWithDependency(bench, "/orders", makeCertificate(bench.folder));
  const share = spread(rounds, (round) => 100 * (1 - round.none! / round.buckstop!));
  return [...ratios(rounds), { name: "buckstop's share of the sidecar's CPU", unit: "%", ...share }];
}

/** Climbs from the floor to buckstop, by filters that replay one more kind of its host calls each. */
export async function byKindOfCall(bench: Bench, path: Traffic): Promise<Figure[]> {
  const recorded = recordHostCalls(bench.module, path);
  const steps: Record<string, Filter> = {};
  for (const [step, kind] of KINDS.entries()) {
    const calls = recorded.filter((call) => KINDS.indexOf(call.kind) <= step);
    const name = `${step > 0 ? "and " : ""}${kind}: ${calls.length} calls`;
    steps[name] = wasmFilter(await buildBaseline(calls, join(bench.folder, `step-${step}.wasm`)));
  }
  steps.buckstop = bench.filters.buckstop;
  const rounds = await compare(
    { filters: { floor: bench.filters.floor, ...steps }, rounds: bench.rounds },
    {},
    path,
  );
  return Object.keys(steps).map((name) => ratio(rounds, name, "floor"));
}
