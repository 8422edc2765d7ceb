import type { CallFile, ScenarioFile, ServiceFile } from "../../drill/scenario/format.ts";
import type { Link, Node } from "../analysis/mesh.ts";
import type { Service } from "../graph.ts";
import type { Failure } from "../select.ts";

/** A piece of the mesh, to be written as a scenario. */
export interface Part {
  /** Each with the share of its caller's requests that make the call. */
  links: Map<Link, number>;
  /** Where load enters, and how much of it. */
  entries: Map<Node, number>;
}

/** The variants, by the names that people read. */
export const [PLAIN, ADAPTIVE, BUDGETS, OWNERSHIP, OWNERSHIP_AND_BUDGETS] = [
  "plain retries",
  "with buckstop",
  "10% budgets",
  "preset ownership",
  "ownership and budgets",
] as const;

/** What `--json` calls the run of each. There `buckstop` alone is the preset `ownership`, as in every other field. */
export const RUN_NAMES: ReadonlyMap<string, string> = new Map([
  [PLAIN, PLAIN],
  [BUDGETS, BUDGETS],
  [OWNERSHIP, "buckstop"],
  [OWNERSHIP_AND_BUDGETS, "buckstop and budgets"],
  [ADAPTIVE, "buckstop adaptive"],
]);

const RETRY_BUDGET = { percent: 10 };
/** The largest weight of a load, and the most tries of an app, that a scenario takes. */
const [MAX_WEIGHT, MAX_ATTEMPTS] = [1000, 100];

/** Gives things names that a scenario accepts, each its own. */
class Names<T> {
  readonly #names = new Map<T, string>();
  readonly #taken = new Set<string>();

  of(thing: T, wanted: string): string {
    if (!this.#names.has(thing)) {
      const stem =
        wanted
          .replace(/[^\w.-]+/g, "-")
          .replace(/^[_.-]+|-+$/g, "")
          .slice(0, 60) || "main";
      let name = stem;
      for (let suffix = 2; this.#taken.has(name.toLowerCase()); suffix++) name = `${stem}-${suffix}`;
      this.#names.set(thing, name);
      this.#taken.add(name.toLowerCase());
    }
    return this.#names.get(thing)!;
  }
}

function callOf(link: Link, to: string, share: number): CallFile {
  return {
    to,
    retries: link.retries,
    ...(link.appRetries > 0 && { appRetries: { attempts: Math.min(MAX_ATTEMPTS, 1 + link.appRetries) } }),
    ...(link.ignoresVeto && { retryOn: ["5xx", "envoy-ratelimited"] }),
    ...(!link.required && { optional: true }),
    ...(share < 1 && { share: Number(share.toPrecision(3)) }),
  };
}

/**
 * The outage as a scenario with five variants. Calls are made in parallel, which is the worst case: in
 * sequence, the first failure would spare the rest. With `covered`, only those services get buckstop.
 */
export function toScenario(
  { links, entries }: Part,
  { service: failing, rate }: Failure,
  covered?: Set<Service>,
): ScenarioFile {
  const serviceNames = new Names<Service>();
  const endpointNames = new Map<Service, Names<Node>>();
  const nodes = [...new Set([...links.keys()].flatMap(({ from, to }) => [from, to]))].sort(
    (a, b) => a.index - b.index,
  );
  const nameOf = (service: Service): string => serviceNames.of(service, service.name);
  const endpointOf = (node: Node): string => {
    if (!endpointNames.has(node.service)) endpointNames.set(node.service, new Names());
    return endpointNames.get(node.service)!.of(node, node.endpoint.name);
  };
  // Callers first, so that a suffix does not depend on who is mentioned first.
  for (const { service } of nodes) nameOf(service);
  const targetOf = (node: Node): string => `${nameOf(node.service)}/${endpointOf(node)}`;

  const endpoints = new Map<Service, NonNullable<ServiceFile["endpoints"]>>();
  for (const node of nodes) {
    const calls = node.calls
      .filter((link) => links.has(link))
      .map((link) => callOf(link, targetOf(link.to), links.get(link)!));
    const endpoint = calls.length === 0 ? {} : { calls: calls.length === 1 ? calls : [{ parallel: calls }] };
    endpoints.set(node.service, { ...endpoints.get(node.service), [endpointOf(node)]: endpoint });
  }

  const heaviest = Math.max(...entries.values());
  const weights = [...entries].map(
    ([node, load]) => [targetOf(node), Math.round((load / heaviest) * MAX_WEIGHT)] as const,
  );
  const uncovered = [...endpoints.keys()].filter((service) => covered?.has(service) === false);
  const partly = (filter: ServiceFile["filter"]): Pick<ScenarioFile, "services"> | false =>
    uncovered.length > 0 && {
      services: Object.fromEntries(uncovered.map((service) => [nameOf(service), { filter }])),
    };
  const ownership = { mode: "enforce", preset: "ownership" };
  return {
    version: 1,
    name: `${nameOf(failing)} fails`,
    services: Object.fromEntries(
      [...endpoints].map(([service, own]) => [nameOf(service), { endpoints: own }]),
    ),
    faults: [{ service: nameOf(failing), errors: rate }],
    load: { to: Object.fromEntries(weights.filter(([, weight]) => weight > 0)) },
    variants: {
      [PLAIN]: { filter: false },
      [BUDGETS]: { filter: { ...ownership, ownership: false, retryBudget: RETRY_BUDGET } },
      [OWNERSHIP]: { filter: ownership, ...partly(false) },
      [OWNERSHIP_AND_BUDGETS]: {
        filter: { ...ownership, retryBudget: RETRY_BUDGET },
        ...partly({ ownership: false }),
      },
      [ADAPTIVE]: { filter: { mode: "enforce", preset: "adaptive" }, ...partly(false) },
    },
  };
}
