import type { Command } from "commander";
import type { StudyOptions } from "../../assess/study.ts";
import { isOutOfAddressSpace } from "../../errors.ts";
import { forTerminal } from "../../io/escape.ts";
import { refuseToOverwrite, writeWhole } from "../../io/files.ts";
import { HEADER_HELP } from "../../metrics/request-headers.ts";
import { toWindow, wholeNumber } from "../arguments.ts";
import { examples, printJson, printNote, printResult } from "../output.ts";

interface Options extends Omit<StudyOptions, "roots"> {
  root?: string[];
  window?: number;
  header?: string[];
  fail?: string;
  requests?: number;
  scenario?: string;
  scenarioSize: number;
  report?: string;
  top: number;
  json?: boolean;
}

function addNames(text: string, earlier: string[] = []): string[] {
  return [
    ...earlier,
    ...text
      .split(/[,\n]/)
      .map((name) => name.trim())
      .filter(Boolean),
  ];
}

async function run(inputs: string[], options: Options): Promise<void> {
  const outputs = [options.scenario, options.report];
  refuseToOverwrite(outputs, inputs);
  const api = await import("../../assess/index.ts");
  const read = await api.readInputs(inputs, { window: options.window, headers: options.header });
  // Only now is it known which files of a folder are inputs.
  refuseToOverwrite(
    outputs,
    read.summary.sources.map(({ name }) => name),
  );
  const study = api.prepareStudy(read, { ...options, roots: options.root });
  const failure = options.fail === undefined ? undefined : api.parseFailure(study.graph, options.fail);
  const assessment = api.assess(study);
  const mostExposed = api.parseFailure(study.graph, assessment.services[0]!.name);
  assessment.trial = await api.playTrial(study, mostExposed.service).catch((error: unknown) => {
    // The rest needs no WebAssembly, and the output says that this is missing.
    if (isOutOfAddressSpace(error)) return undefined;
    throw error;
  });

  if (options.scenario !== undefined) {
    await writeWhole(options.scenario, api.scenarioText(study, failure ?? mostExposed, options.scenarioSize));
    printNote(`Wrote ${forTerminal(options.scenario)}`);
  }
  if (failure) {
    const onRun = (name: string): void =>
      void (process.stderr.isTTY && printNote(`Playing the outage: ${name}`));
    assessment.outage = await api.playOutage(study, failure, { requests: options.requests, onRun });
  }
  if (options.report !== undefined) {
    await writeWhole(options.report, api.renderReport(assessment));
    printNote(`Wrote ${forTerminal(options.report)}`);
  }
  if (!options.json) return printResult(api.formatAssessment(assessment, options.top));
  for (const note of api.inputNotes(assessment)) printNote(forTerminal(note));
  printJson(assessment);
}

export function addAssessCommand(program: Command): void {
  program
    .command("assess")
    .summary("find where your own call graph can storm, and where to install first")
    .description(
      "Reads traces (Jaeger, Zipkin, OTLP), dependency lists or Istio's metrics, and reports the storm radius " +
        "and load factor today and with buckstop. Manifests and Envoy config dumps among the inputs give the retry policies. What the inputs leave unknown is named, and makes today's figures lower bounds.",
    )
    .argument("<input...>", 'files, folders, "-" for standard input, or the URL of a Prometheus')
    .option(
      "--retries <n>",
      "retries on each call that no manifest sets (default: Istio's with manifests, else 1)",
      wholeNumber(0, 100),
    )
    .option(
      "--app-retries <n>",
      "retries in app code, on each call for which the traces hold no errors (default: unknown)",
      wholeNumber(0, 99),
    )
    .option(
      "--covered <services>",
      "also assess the filter on just these, comma-separated; * matches anything",
      addNames,
    )
    .option(
      "--root <names>",
      'only the traffic of these roots, each "SERVICE" or "SERVICE ENDPOINT"',
      addNames,
    )
    .option("--window <duration>", "how far back to ask Prometheus (default: 1h)", toWindow)
    .option("--header <header>", HEADER_HELP, (header, earlier: string[] = []) => [...earlier, header])
    .option(
      "--fail <service[:rate]>",
      "play this outage in the model, with plain retries, budgets and buckstop",
    )
    .option(
      "--requests <n>",
      "requests for --fail to send (default: by the size of the graph)",
      wholeNumber(10, 1_000_000),
    )
    .option("--scenario <file>", "write a drill for the --fail service, or else the most exposed one")
    .option("--scenario-size <n>", "the most services in that drill", wholeNumber(2, 1000), 8)
    .option("--report <file>", "write a self-contained HTML report")
    .option("--top <n>", "rows in each table", wholeNumber(1, 1_000_000), 5)
    .option("--json", "print everything as JSON")
    .addHelpText(
      "after",
      examples(
        "buckstop assess traces.json --report storm.html",
        "buckstop assess http://localhost:9090 manifests/ --window 6h",
        "buckstop assess traces/ --app-retries 2 --covered 'checkout,cart*'",
        "buckstop assess dependencies.json --fail payments:50% --scenario payments.yaml",
      ),
    )
    .action(run);
}
