// What the cases of the benchmark have in common.

import { type Round, type Spread, spread } from "./paired.ts";
import { type Filter, type Setup, Sidecar } from "./sidecar.ts";

export interface Bench {
  filters: Record<"none" | "floor" | "lua" | "buckstop", Filter>;
  /** The path of the module under measurement. */
  module: string;
  rounds: number;
  folder: string;
}

export interface Figure extends Partial<Spread> {
  name: string;
  median: number;
  unit: "x" | "us" | "%" | "KB" | "MB";
  atMost?: number;
}

export function ratio(rounds: Round[], over: string, under: string): Figure {
  return {
    name: `${over} / ${under}`,
    unit: "x",
    ...spread(rounds, (round) => round[over]! / round[under]!),
  };
}

export async function withSidecars<T>(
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

/** A filter that failed to load would look very cheap. */
export async function expectMetric(
  sidecar: Sidecar,
  name: string,
  isRight: (values: number[]) => boolean,
): Promise<void> {
  const values = await sidecar.metric(name);
  if (!isRight(values))
    throw new Error(`${name} is not as it should be: ${values.length} series, ${values[0]}`);
}
