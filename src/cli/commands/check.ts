import { type Command, InvalidArgumentError } from "commander";
import { matters, type Rule, RULES } from "../../check/finding.ts";
import { check, readInputs } from "../../check/index.ts";
import { formatReport } from "../../check/format.ts";
import { ExitCode, UserError } from "../../errors.ts";
import { examples, printJson, printResult } from "../output.ts";

const JSON_VERSION = 1;

interface CheckFlags {
  ignore?: Rule[];
  json?: boolean;
}

async function printCheck(sources: string[], flags: CheckFlags): Promise<void> {
  if (sources.length === 0 && process.stdin.isTTY) {
    throw new UserError("Name a file, a folder or an admin address, or pipe manifests in.");
  }
  const report = check(await readInputs(sources.length > 0 ? sources : ["-"]));
  const findings = report.findings.filter(({ rule }) => !flags.ignore?.includes(rule));
  if (findings.some(matters)) process.exitCode = ExitCode.failed;
  if (findings.some(({ rule }) => rule === "unreadable")) process.exitCode = ExitCode.unusable;
  const ignored = report.findings.length - findings.length;
  if (flags.json) printJson({ version: JSON_VERSION, ...report, findings, ignored });
  else printResult(formatReport({ ...report, findings }, ignored));
}

function toRules(text: string, earlier: Rule[] = []): Rule[] {
  const named = text.split(",").map((name) => RULES.find((rule) => rule === name.trim()));
  if (named.every((rule) => rule !== undefined)) return [...earlier, ...named];
  throw new InvalidArgumentError(`The rules are: ${RULES.join(", ")}.`);
}

export function addCheckCommand(program: Command): void {
  program
    .command("check")
    .description("find what would keep the filter from working, and list each route's retry policy")
    .argument(
      "[sources...]",
      "filter configs, manifests, Envoy configs or dumps: files, folders, admin addresses (default: standard input)",
    )
    .option("--ignore <rules>", "leave out these rules, with commas; repeatable", toRules)
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      "\nExits with 0 when clean, 1 on an error or a warning, and 2 when an input cannot be read.\n" +
        examples(
          "buckstop check buckstop.json",
          "kubectl get envoyfilter,virtualservice,deployment -A -o yaml | buckstop check",
          "buckstop check localhost:15000",
        ),
    )
    .action(printCheck);
}
