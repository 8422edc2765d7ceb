import { beforeAll } from "vitest";
import { formatTable } from "../../src/io/table.ts";
import { type ChainOptions, startChain } from "./chain.ts";
import type { Fault, Figures } from "./faults.ts";

export type Run = ChainOptions & { fault: Fault };

const percent = (share?: number) => (share === undefined ? "" : `${(100 * share).toFixed(1)}%`);

/**
 * Plays the runs before the tests of the enclosing suite, and prints their figures. The libraries' pauses are real,
 * so the runs go side by side; all have started before any begins, since starting an Envoy takes much CPU.
 */
export function playTogether(runs: Record<string, Run>) {
  const figures: Record<string, Figures> = {};
  beforeAll(async () => {
    const names = Object.keys(runs);
    const chains = await Promise.all(names.map((name) => startChain(runs[name]!)));
    try {
      const results = await Promise.all(names.map((name, index) => runs[name]!.fault(chains[index]!)));
      names.forEach((name, index) => (figures[name] = results[index]!));
    } finally {
      await Promise.all(chains.map((chain) => chain.stop()));
    }
    const rows = Object.entries(figures).map(([name, { load, served, servedAfter, errors }]) => [
      ...[name, `${load.toFixed(2)}x`, percent(served), percent(servedAfter), errors.join("; ").slice(0, 80)],
    ]);
    const columns = ["run", "load", "served", "afterwards", "the first app saw"].map((title) => ({ title }));
    console.log(formatTable(columns, rows));
  });
  return (name: string) => figures[name]!;
}

export const TRACING = [
  ["untraced", false],
  ["OpenTelemetry", true],
] as const;
