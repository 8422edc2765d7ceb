/** Searches random meshes and faults for the incident in which a preset loses requests or lets a storm through. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { stringify } from "yaml";
import { wholeNumber } from "../src/cli/arguments.ts";
import { modelRunner } from "../src/drill/model/runner.ts";
import { messageOf, UserError } from "../src/errors.ts";
import { cachingRunner } from "./cache.ts";
import { confirm } from "./gauntlet/confirm.ts";
import { CLASSES, draw, type Draw, type IncidentClass, labelsOf } from "./gauntlet/draw.ts";
import { play, type Played } from "./gauntlet/play.ts";
import { byKind, distributions, drawByDraw, verdicts } from "./gauntlet/tables.ts";
import { judge, worstFirst } from "./gauntlet/targets.ts";

const PRESETS = ["adaptive", "ownership", "uber"];
const DRAWS: Record<IncidentClass, number> = { partial: 300, outage: 60, overload: 40, short: 40 };

interface Options {
  class: IncidentClass[];
  preset: string[];
  filter?: object;
  module?: string;
  only?: string;
  cache: string;
  seed: number;
  draws?: number;
  draw?: number[];
  worst: number;
  out: string;
  confirm?: boolean;
}

function jsonObject(text: string): object {
  try {
    return { ...(JSON.parse(text) as object) };
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

const count = wholeNumber(1, 1_000_000);

/** Adds a number, or a range such as 1-50. */
function addNumbers(text: string, all: number[] = []): number[] {
  const [first = 1, last = first] = text.split("-", 2).map(count);
  if (last < first) throw new InvalidArgumentError("A range goes from low to high, such as 1-50.");
  return all.concat(Array.from({ length: last - first + 1 }, (_, n) => first + n));
}

const options = new Command("gauntlet")
  .description(
    "Play random incidents in the model, with plain retries, with none, and with the filter. " +
      "Exits with 1 if the first preset misses a target.",
  )
  .addOption(new Option("--class <names...>", "of incident").choices(CLASSES).default(CLASSES))
  .addOption(new Option("--preset <names...>", "to play").choices(PRESETS).default(PRESETS.slice(0, 1)))
  .option("--filter <json>", "more config for the first preset", jsonObject)
  .option("--module <file>", "another build of the filter")
  .option("--seed <number>", "decides every draw", wholeNumber(0, 0xffffffff), 1)
  .option("--draws <count>", `for each class (default: ${Object.values(DRAWS).join(", ")})`, count)
  .option("--draw <numbers...>", "play only these draws, such as 17 or 1-50", addNumbers)
  .option("--only <kind>", 'play only draws of this kind, such as "bad zone" or "retries by apps"')
  .option("--worst <count>", "how many of the worst draws to list and write", count, 10)
  .option("--out <folder>", "where to write them as scenarios", "gauntlet")
  .option("--cache <folder>", "where to keep the results of runs without the filter", "gauntlet/cache")
  .option("--confirm", "play them on real Envoy too")
  .addHelpText(
    "after",
    `
Examples:
  npm run gauntlet -- --class partial --draw 1-100 --preset adaptive ownership
  npm run gauntlet -- --class outage --draw 17 --filter '{"lifts":false}'
  buckstop drill gauntlet/outage-1-17.yaml --runner model --report outage.html`,
  )
  .parse()
  .opts<Options>();

const judged = options.preset[0]!;
const contenders = Object.fromEntries(
  options.preset.map((preset) => [preset, { filter: { preset, ...(preset === judged && options.filter) } }]),
);

const runner = cachingRunner(modelRunner(), options.cache);

async function playAll(draws: Draw[]): Promise<Played[]> {
  const all: Played[] = [];
  for (const one of draws) {
    all.push(await play(one, runner, options.module));
    if (all.length % 50 === 0) console.error(`${all.length} of ${draws.length}`);
  }
  return all;
}

function write({ name, file }: Draw): void {
  mkdirSync(options.out, { recursive: true });
  writeFileSync(join(options.out, `${name}.yaml`), stringify(file, { aliasDuplicateObjects: false }));
}

/** True if every target is met. */
async function runClass(incidentClass: IncidentClass): Promise<boolean> {
  const numbers =
    options.draw ?? Array.from({ length: options.draws ?? DRAWS[incidentClass] }, (_, n) => n + 1);
  const draws = numbers
    .map((number) => draw({ incidentClass, seed: options.seed, number, contenders }))
    .filter((one) => options.only === undefined || labelsOf(one).includes(options.only));
  if (draws.length === 0)
    throw new UserError(`No draw of ${incidentClass} is of the kind "${options.only}".`);
  const all = await playAll(draws);
  const worst = worstFirst(all, judged).slice(0, options.worst);
  for (const played of worst) write(played.draw);

  const say = (text: string): void => console.log(`${text}\n`);
  say(`== ${incidentClass}: ${all.length} draws of seed ${options.seed}`);
  say(distributions(all));
  say(byKind(all, judged));
  say(`The worst, written to ${options.out}/:\n${drawByDraw(worst)}`);
  const results = judge(incidentClass, all, judged);
  if (options.confirm) {
    const { table, verdict } = await confirm(
      worst.map((played) => played.draw),
      judged,
      options.module,
    );
    say(table);
    results.push(verdict);
  }
  say(verdicts(results, judged));
  return results.every(({ met }) => met !== false);
}

try {
  for (const incidentClass of options.class) if (!(await runClass(incidentClass))) process.exitCode = 1;
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
