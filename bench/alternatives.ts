/** Plays the same incidents on real Envoy against buckstop, against what Envoy already has, and with no retries. */
import { Command, Option } from "commander";
import { wholeNumber } from "../src/cli/arguments.ts";
import { formatRecovery, recoverySeconds } from "../src/drill/checks.ts";
import { caveats } from "../src/drill/report/summary.ts";
import type { VariantResult } from "../src/drill/result.ts";
import { resolveScenario } from "../src/drill/scenario/resolve.ts";
import { formatTable } from "../src/io/table.ts";
import { CONTENDERS, FAILING, INCIDENTS, MEASURED } from "./alternatives/contest.ts";
import { playTogether } from "./together.ts";

function someOf(flag: string, choices: object): Option {
  return new Option(`${flag} <names...>`, "play only these")
    .choices(Object.keys(choices))
    .default(Object.keys(choices), "all");
}

const options = new Command("alternatives")
  .description(
    "Print the load on the failing service, the requests served and the time to recover. Each run takes 40 s.",
  )
  .addOption(someOf("--incident", INCIDENTS))
  .addOption(someOf("--contender", CONTENDERS))
  .option("--at-once <count>", "how many meshes run at the same time", wholeNumber(1, 10), 2)
  .addHelpText(
    "after",
    `\nExample:\n  npm run alternatives -- --incident overload --contender buckstop "concurrency cap"`,
  )
  .parse()
  .opts<{ incident: string[]; contender: string[]; atOnce: number }>();

function rowOf(result: VariantResult): string[] {
  const { services, served } = result.phases[MEASURED]!;
  const load = services[FAILING]!.load;
  return [
    result.name,
    `${load.toFixed(2)}x`,
    `${Math.round(100 * served)}%`,
    formatRecovery(recoverySeconds(result)!),
  ];
}

const chosen = Object.fromEntries(options.contender.map((name) => [name, CONTENDERS[name]]));
for (const incident of options.incident) {
  const { variants } = resolveScenario({ ...INCIDENTS[incident], variants: chosen });
  const results: VariantResult[] = [];
  while (variants.length > 0) {
    const together = variants.splice(0, options.atOnce);
    console.error(`${incident}: ${together.map(({ name }) => name).join(", ")}`);
    results.push(...(await playTogether(together)));
  }
  const figures = ["load", "served", "time to recover"].map((title) => ({ title, align: "right" as const }));
  console.log(
    [
      formatTable([{ title: incident }, ...figures], results.map(rowOf)),
      ...caveats({ variants: results }),
      "",
    ].join("\n"),
  );
}
