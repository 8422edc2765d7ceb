/** Plays draws again on real Envoys, to show that what the model found is so. */
import { envoyRunner } from "../../src/drill/envoy/runner.ts";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { BASELINE, type Draw, PLAIN } from "./draw.ts";
import { play, type Played } from "./play.ts";
import { drawByDraw } from "./tables.ts";
import type { Verdict } from "./targets.ts";

const LONGEST_SECONDS = 30;
/** The order of events differs between the runners, and a bucket that is nearly empty feels that. */
const TOLERANCE = { points: 3, load: 0.15 };

/** A quiet draw would take hours, so both runners play it at a higher rate. An overload's rate is its nature. */
function forRealTime(draw: Draw, preset: string): Draw {
  const { load, variants } = draw.file as Required<Draw["file"]>;
  const isSized = Object.values(draw.file.services).some(({ workers }) => workers);
  const rate = isSized ? load.rate : Math.max(load.rate!, Math.ceil(load.requests! / LONGEST_SECONDS));
  const kept = Object.fromEntries([BASELINE, PLAIN, preset].map((name) => [name, variants[name]!]));
  return { ...draw, file: { ...draw.file, load: { ...load, rate }, variants: kept } };
}

function agree(model: Played, envoy: Played, preset: string): boolean {
  const [modelled, real] = [model.figures[preset]!, envoy.figures[preset]!];
  return (
    Math.abs(modelled.lost - real.lost) <= TOLERANCE.points &&
    Math.abs(modelled.load - real.load) <= TOLERANCE.load * real.load
  );
}

export async function confirm(draws: Draw[], preset: string): Promise<{ table: string; verdict: Verdict }> {
  const runner = await envoyRunner();
  const rows: Played[] = [];
  const notes: string[] = [];
  let agreed = 0;
  for (const original of draws) {
    console.error(`${original.name} on ${runner.name}`);
    const draw = forRealTime(original, preset);
    const [model, envoy] = [await play(draw, modelRunner()), await play(draw, runner)];
    const [was, is] = [original, draw].map(({ file }) => file.load!.rate);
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
