/** Plays draws again on real Envoys, to show that what the model found is so. */
import { envoyRunner } from "../../src/drill/envoy/runner.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { draw, type Draw } from "./draw.ts";
import { play, type Played } from "./play.ts";
import { drawByDraw } from "./tables.ts";
import type { Verdict } from "./targets.ts";

const LEAST_RATE = 25;
/** The order of events differs between the runners, and a bucket that is nearly empty feels that. */
const TOLERANCE = { points: 3, load: 0.15 };

/** A quiet draw would take hours, so both runners play it at a higher rate. */
function forRealTime({ lot }: Draw, preset: string): Draw {
  return draw({ ...lot, leastRate: LEAST_RATE, contenders: { [preset]: lot.contenders[preset]! } });
}

function agree(model: Played, envoy: Played, preset: string): boolean {
  const [modelled, real] = [model.figures[preset]!, envoy.figures[preset]!];
  return (
    Math.abs(modelled.lost - real.lost) <= TOLERANCE.points &&
    Math.abs(modelled.load - real.load) <= TOLERANCE.load * real.load
  );
}

export async function confirm(
  draws: Draw[],
  preset: string,
  module?: string,
): Promise<{ table: string; verdict: Verdict }> {
  const runner = await envoyRunner();
  const rows: Played[] = [];
  const notes: string[] = [];
  let agreed = 0;
  for (const original of draws) {
    console.error(`${original.name} on ${runner.name}`);
    const faster = forRealTime(original, preset);
    const [model, envoy] = [await play(faster, modelRunner(), module), await play(faster, runner, module)];
    const [was, is] = [original, faster].map(({ file }) => file.load!.rate);
    const agrees = agree(model, envoy, preset);
    rows.push(model, envoy);
    notes.push(
      `the model${was === is ? "" : `, at ${is} a second for ${was}`}`,
      runner.name + (agrees ? "" : ": differs"),
    );
    agreed += Number(agrees);
  }
  const target = `Envoy agrees with the model, within ${TOLERANCE.points} points and ${100 * TOLERANCE.load}% of load`;
  return {
    table: drawByDraw(rows, notes),
    verdict: { target, found: `${agreed} of ${draws.length}`, met: agreed === draws.length },
  };
}
