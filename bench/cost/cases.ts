import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { Filler } from "./fill.ts";
import { latencies } from "./latency.ts";
import { measure, quantile, type Round, type Spread, spread, type Traffic } from "./paired.ts";
import { type Certificate, type Filter, type Setup, Sidecar, startDependency } from "./sidecar.ts";

export interface Bench {
  filters: Record<"none" | "floor" | "headers" | "lua" | "buckstop", Filter>;
  rounds: number;
  folder: string;
}

export interface Figure extends Partial<Spread> {
  name: string;
  median: number;
  unit: "x" | "us" | "MB" | "%" | "KB";
  atMost?: number;
}

async function withSidecars<T>(
  filters: Record<string, Filter>,
  setup: Setup,
  use: (sidecars: Record<string, Sidecar>) => Promise<T>,
): Promise<T> {
  const sidecars: Record<string, Sidecar> = {};
  try {
    for (const [name, filter] of Object.entries(filters)) sidecars[name] = await Sidecar.start(filter, setup);
    return await use(sidecars);
  } finally {
    await Promise.all(Object.values(sidecars).map(({ envoy }) => envoy.stop()));
  }
}

async function withDependency<T>(
  certificate: Certificate | undefined,
  use: (setup: Setup) => Promise<T>,
): Promise<T> {
  const dependency = await startDependency(certificate);
  return use({ dependency: dependency.port("answer"), certificate }).finally(() => dependency.stop());
}

/** A filter that failed to load would look very cheap. */
async function expectMetric(
  sidecar: Sidecar,
  name: string,
  isRight: (values: number[]) => boolean,
): Promise<void> {
  const values = await sidecar.metric(name);
  if (!isRight(values))
    throw new Error(`${name} is not as it should be: ${values.length} series, ${values[0]}`);
}

function compare(bench: Bench, setup: Setup, path: Traffic): Promise<Round[]> {
  return withSidecars(bench.filters, setup, async (sidecars) => {
    const rounds = await measure(sidecars, path, bench.rounds);
    await expectMetric(
      sidecars.buckstop!,
      "buckstop_links_total",
      (kinds) => kinds.length === 1 && kinds[0]! > 0,
    );
    return rounds;
  });
}

function ratio(rounds: Round[], over: string, under: string): Figure {
  return {
    name: `${over} / ${under}`,
    unit: "x",
    ...spread(rounds, (round) => round[over]! / round[under]!),
  };
}

function ratios(rounds: Round[], atMost?: number): Figure[] {
  return [
    { name: "CPU per request, no filter", unit: "us", ...spread(rounds, (round) => round.none!) },
    ratio(rounds, "floor", "none"),
    ratio(rounds, "buckstop", "none"),
    ratio(rounds, "lua", "floor"),
    ratio(rounds, "headers", "floor"),
    { ...ratio(rounds, "buckstop", "floor"), atMost },
  ];
}

function makeCertificate(folder: string): Certificate {
  const [certificate, key] = [join(folder, "certificate.pem"), join(folder, "key.pem")];
  const options = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=bench".split(" ");
  execFileSync("openssl", [...options, "-out", certificate, "-keyout", key], { stdio: "ignore" });
  return { certificate_chain: { filename: certificate }, private_key: { filename: key } };
}

async function withTls(bench: Bench): Promise<Figure[]> {
  const rounds = await withDependency(makeCertificate(bench.folder), (setup) =>
    compare(bench, setup, "/orders"),
  );
  const share = spread(rounds, (round) => 100 * (1 - round.none! / round.buckstop!));
  return [...ratios(rounds), { name: "buckstop's share of the sidecar's CPU", unit: "%", ...share }];
}

function grid(endpoints: number, dependencies: number): [number, number][] {
  return Array.from({ length: endpoints * dependencies }, (_, i) => [
    i % endpoints,
    Math.floor(i / endpoints),
  ]);
}

async function atScale({ filters: { floor, buckstop }, rounds: count }: Bench): Promise<Figure[]> {
  const filler = new Filler();
  const setup = { workers: 2, holder: await filler.listen() };
  const variants = { floor, buckstop, busyFloor: floor, busy: buckstop };
  return withSidecars(variants, setup, async (sidecars): Promise<Figure[]> => {
    const [busy, busyFloor] = [sidecars.busy!, sidecars.busyFloor!];
    const fill = async (step: (sidecar: Sidecar) => Promise<void>): Promise<void> => {
      for (const sidecar of [busy, busyFloor]) await step(sidecar);
    };
    const memory = async (open: string): Promise<Figure> => {
      // Failures reach every bucket of the ledger, and leave the most garbage.
      await measure({ busy, busyFloor }, "/fail/orders", 0);
      const median = busy.residentMegabytes() - busyFloor.residentMegabytes();
      return { name: `memory over the floor, ${open} requests open`, unit: "MB", atMost: 16, median };
    };

    await fill((sidecar) => filler.failEdges(sidecar, grid(40, 25)));
    await expectMetric(busy, "buckstop_edge_samples_total", (edges) => edges.length === 1000);
    // Each name must recur to earn its place, and there are more names than places.
    const names = grid(300, 10).map(([name]): [number, number] => [name, name]);
    await fill((sidecar) => filler.failEdges(sidecar, names));
    const withNoneOpen = await memory("no");

    await fill((sidecar) => filler.holdOpen(sidecar, 10_000));
    await expectMetric(busy, "buckstop_ledger_open", ([open]) => open === 10_000);
    const rounds = await measure(sidecars, "/orders", count);
    const withManyOpen = await memory("10,000");
    await fill((sidecar) => filler.holdOpen(sidecar, 10_000));
    return [
      ratio(rounds, "busyFloor", "floor"),
      { ...ratio(rounds, "busy", "buckstop"), atMost: 1.03 },
      withNoneOpen,
      withManyOpen,
      await memory("20,000"),
    ];
  }).finally(() => filler.close());
}

async function addedLatency({ filters, rounds }: Bench): Promise<Figure[]> {
  const { none, floor, buckstop } = filters;
  const [plain, ...filtered] = await withSidecars({ none, floor, buckstop }, {}, (sidecars) =>
    latencies(Object.values(sidecars), 200, 600 * rounds),
  );
  return [0.5, 0.99].flatMap((share): Figure[] => [
    { name: `p${share * 100}, no filter`, unit: "us", median: quantile(plain!, share) },
    ...["floor", "buckstop"].map((name, index): Figure => {
      const median = quantile(filtered[index]!, share) - quantile(plain!, share);
      return { name: `p${share * 100} added by ${name}`, unit: "us", median };
    }),
  ]);
}

/** By the name that selects it on the command line. */
export const CASES: Record<string, { title: string; run: (bench: Bench) => Promise<Figure[]> }> = {
  success: {
    title: "Successful requests, answered directly",
    run: async (bench) => ratios(await compare(bench, {}, "/orders"), 1.1),
  },
  failure: {
    title: "Every request failing, answered directly",
    run: async (bench) => ratios(await compare(bench, {}, "/fail/orders"), 1.3),
  },
  "success-upstream": {
    title: "Successful requests, answered by a dependency",
    run: (bench) =>
      withDependency(undefined, async (setup) => ratios(await compare(bench, setup, "/orders"), 1.1)),
  },
  "failure-upstream": {
    title: "Every request failing, answered by a dependency",
    run: (bench) =>
      withDependency(undefined, async (setup) => ratios(await compare(bench, setup, "/fail/orders"), 1.3)),
  },
  tls: { title: "Successful requests, with TLS in and out and access logs", run: withTls },
  scale: { title: "Busy: tables of names full, 1,000 edges, 10,000 open; 2 workers", run: atScale },
  latency: { title: "Latency at 200 requests a second", run: addedLatency },
};
