import { modelRunner } from "../../drill/model/runner.ts";
import type { VariantResult } from "../../drill/result.ts";
import { resolveScenario } from "../../drill/scenario/resolve.ts";
import type { Node } from "../analysis/mesh.ts";
import type { Service } from "../graph.ts";
import type { OutageResult, OutageRun } from "../result.ts";
import type { Failure } from "../select.ts";
import type { Study } from "../study.ts";
import { outageOf, smallPart, wholePart } from "./parts.ts";
import { ADAPTIVE, OWNERSHIP, type Part, PLAIN, RUN_NAMES, toScenario } from "./scenario.ts";

/** A run sends enough to call the failing service this often in health, */
const ENOUGH_CALLS = 1500;
/** but no more than makes all services receive this many requests, which takes some seconds with the filter. */
const MOST_WORK = 30_000;
const FEWEST_REQUESTS = 30;
/** A run is stopped at this many times that work, or its own healthy work if that is more. */
const RUNAWAY = 10;
/** The share of requests sent before counting starts, while budgets spend the retries they begin with. */
const WARM_UP = 1 / 3;
const HEALTHY = "healthy";
/** Every assessment plays a trial, so it is kept to a second or two. */
const TRIAL = { services: 4, rate: 0.5, mostWork: 2400 };

export interface PlayOptions {
  /** How many to send, the warm-up included. Default: by the size of the graph. */
  requests?: number;
  onRun?: (name: string) => void;
}

/** In health, for each request sent: the requests that the services for which `counts` holds receive. */
function receivedPerRequest({ links, entries }: Part, counts: (node: Node) => boolean): number {
  const below = new Map<Node, number>();
  const received = (node: Node): number => Number(counts(node)) + (below.get(node) ?? 0);
  for (const [{ from, to }, share] of links) below.set(from, (below.get(from) ?? 0) + share * received(to));
  const total = [...entries.values()].reduce((sum, load) => sum + load, 0);
  return [...entries].reduce((sum, [root, load]) => sum + (load / total) * received(root), 0);
}

function meshLoad({ overall }: VariantResult): number {
  return Object.values(overall.services).reduce((sum, { received }) => sum + received, 0);
}

interface Plan extends PlayOptions {
  part: Part;
  covered?: Set<Service>;
  mostWork: number;
  /** Default: all. */
  only?: string[];
}

async function play(
  failure: Failure,
  { part, covered, mostWork, only, ...options }: Plan,
): Promise<OutageResult> {
  const work = receivedPerRequest(part, () => true);
  const calls = receivedPerRequest(part, ({ service }) => service === failure.service);
  const fitting = Math.round(Math.min(ENOUGH_CALLS / calls, mostWork / work));
  const requests = options.requests ?? Math.max(FEWEST_REQUESTS, fitting);
  const file = toScenario(part, failure, covered);
  const { variants } = resolveScenario({
    ...file,
    load: { ...file.load, requests, warmup: `${Math.floor(requests * WARM_UP)} requests` },
    variants: { [HEALTHY]: { filter: false, faults: [] }, ...file.variants },
  });

  const results: VariantResult[] = [];
  for (const variant of variants) {
    if (variant.name !== HEALTHY && only?.includes(variant.name) === false) continue;
    options.onRun?.(variant.name);
    const maxRequests = Math.round(RUNAWAY * Math.max(mostWork, requests * work));
    results.push(await modelRunner().run(variant, { maxRequests }));
  }

  const [healthy, ...others] = results as [VariantResult, ...VariantResult[]];
  const plain = others.find(({ name }) => name === PLAIN)!;
  const loadOnIt = ({ overall }: VariantResult): number =>
    overall.services[file.faults![0]!.service]!.received;
  const compare = (result: VariantResult): OutageRun => {
    const { cappedAt, overall } = result;
    const name = RUN_NAMES.get(result.name)!;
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

/** Plays an outage in the model, with the built filter in every sidecar, and compares it with health. */
export async function playOutage(
  study: Study,
  failure: Failure,
  options: PlayOptions = {},
): Promise<OutageResult> {
  const part = wholePart(outageOf(study, failure.service));
  return play(failure, { ...options, part, covered: study.covered, mostWork: MOST_WORK });
}

/**
 * What the filter costs in requests served. Retries save nothing in an outage, so this plays a flaky service,
 * under the few callers that bring it the most load. Undefined if no root calls it.
 */
export async function playTrial(study: Study, service: Service): Promise<OutageResult | undefined> {
  const outage = study.outages.find((candidate) => candidate.service === service);
  if (!outage) return undefined;
  const part = smallPart(outage, TRIAL.services);
  return play(
    { service, rate: TRIAL.rate },
    { part, mostWork: TRIAL.mostWork, only: [PLAIN, OWNERSHIP, ADAPTIVE] },
  );
}
