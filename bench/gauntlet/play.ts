import type { Runner } from "../../src/drill/runner.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";
import type { Tally } from "../../src/drill/result.ts";
import { BASELINE, type Draw, PLAIN } from "./draw.ts";

export interface Figures {
  sent: number;
  /** In percent. */
  served: number;
  /** Points of requests served that plain retries have over this variant. */
  lost: number;
  /** On the watched service that has most, as a multiple of what it gets with no retries. */
  load: number;
}

export interface Played {
  draw: Draw;
  /** By variant. */
  figures: Record<string, Figures>;
}

/** Every variant meets the same bad luck, since the seed and not the timing decides which attempts fail. */
export async function play(draw: Draw, runner: Runner): Promise<Played> {
  const tallies = new Map<string, Tally>();
  for (const variant of resolveScenario(draw.file).variants) {
    const { overall } = await runner.run(variant, { maxRequests: Infinity });
    tallies.set(variant.name, overall);
  }
  const baseline = tallies.get(BASELINE)!;
  tallies.delete(BASELINE);
  const reached = draw.watched.filter((service) => baseline.services[service]!.load > 0);
  const figuresOf = ({ sent, served, services }: Tally): Figures => ({
    sent,
    served: 100 * served,
    lost: 100 * (tallies.get(PLAIN)!.served - served),
    load: Math.max(...reached.map((name) => services[name]!.load / baseline.services[name]!.load)),
  });
  return { draw, figures: Object.fromEntries([...tallies].map(([name, tally]) => [name, figuresOf(tally)])) };
}
