import { modelRunner } from "../../drill/model/runner.ts";
import type { VariantResult } from "../../drill/result.ts";
import { resolveScenario } from "../../drill/scenario/resolve.ts";
import type { Node } from "../analysis/mesh.ts";
import type { OutageResult, OutageRun } from "../result.ts";
import type { Failure } from "../select.ts";
import type { Study } from "../study.ts";
import { outageOf, wholePart } from "./parts.ts";
import { type Part, PLAIN, toScenario } from "./scenario.ts";

/** A run is sized so that the services receive about this many requests in health. */
const HEALTHY_WORK = 20_000;
const [FEWEST_REQUESTS, MOST_REQUESTS] = [100, 3000];
/** A run is stopped at this many times the work of a healthy one. */
const RUNAWAY = 25;
/** The share of requests sent before counting starts, while budgets spend the retries they begin with. */
const WARM_UP = 1 / 3;

export interface PlayOptions {
  /** How many to send, the warm-up included. Default: by the size of the graph. */
  requests?: number;
  onRun?: (name: string) => void;
}

/** The requests that the services receive in health, for each one sent. */
function workPerRequest({ links, entries }: Part): number {
  const work = new Map<Node, number>();
  for (const [{ from, to }, share] of links)
    work.set(from, (work.get(from) ?? 1) + share * (work.get(to) ?? 1));
  const total = [...entries.values()].reduce((sum, load) => sum + load, 0);
  return [...entries].reduce((sum, [root, load]) => sum + (load / total) * work.get(root)!, 0);
}

function meshLoad({ overall }: VariantResult): number {
  return Object.values(overall.services).reduce((sum, { received }) => sum + received, 0);
}

/** Plays an outage in the model, with the built filter in every sidecar, and compares it with health. */
export async function playOutage(
  study: Study,
  failure: Failure,
  options: PlayOptions = {},
): Promise<OutageResult> {
  const part = wholePart(outageOf(study, failure.service));
  const work = workPerRequest(part);
  const requests =
    options.requests ?? Math.min(MOST_REQUESTS, Math.max(FEWEST_REQUESTS, Math.round(HEALTHY_WORK / work)));
  const file = toScenario(part, failure, study.covered);
  const { variants } = resolveScenario({
    ...file,
    load: { ...file.load, requests, warmup: `${Math.floor(requests * WARM_UP)} requests` },
    variants: { healthy: { filter: false, faults: [] }, ...file.variants },
  });

  const results: VariantResult[] = [];
  for (const variant of variants) {
    options.onRun?.(variant.name);
    const maxRequests = Math.round(RUNAWAY * Math.max(HEALTHY_WORK, requests * work));
    results.push(await modelRunner().run(variant, { maxRequests }));
  }

  const [healthy, ...others] = results as [VariantResult, ...VariantResult[]];
  const plain = others.find(({ name }) => name === PLAIN)!;
  const loadOnIt = ({ overall }: VariantResult): number =>
    overall.services[file.faults![0]!.service]!.received;
  const compare = (result: VariantResult): OutageRun => {
    const { name, cappedAt, overall } = result;
    if (cappedAt !== undefined)
      return { name, extraLoad: null, extraMeshLoad: null, retriesPrevented: null, served: null, cappedAt };
    return {
      name,
      extraLoad: loadOnIt(healthy) > 0 ? loadOnIt(result) / loadOnIt(healthy) - 1 : null,
      extraMeshLoad: meshLoad(result) / meshLoad(healthy) - 1,
      retriesPrevented: plain.cappedAt === undefined ? meshLoad(plain) - meshLoad(result) : null,
      served: overall.served,
    };
  };
  return {
    service: failure.service.name,
    rate: failure.rate,
    services: Object.keys(file.services).length,
    requests: healthy.overall.sent,
    healthyLoad: loadOnIt(healthy),
    runs: others.map(compare),
  };
}
