import type { Command } from "commander";
import { meshValues, statTagsChange } from "../../../deploy/stat-tags.ts";
import { toYaml } from "../../../deploy/yaml-output.ts";
import { displayName, readText } from "../../../io/text.ts";
import { examples, printJson, printNote, printResult } from "../../output.ts";

/** Kubernetes stores no larger object, but its YAML takes more room. */
const MAX_OBJECT_MIB = 4;

async function printStatTags(path: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const change =
    path === undefined
      ? meshValues()
      : statTagsChange(await readText(path, MAX_OBJECT_MIB), displayName(path));
  if (json) printJson(change);
  else printResult(toYaml(change));
  if (path === undefined) {
    printNote("This list replaces the mesh config's. To keep the tags that it has, see --help.");
  }
}

export function addRenderStatTags(render: Command): void {
  render
    .command("stat-tags")
    .description("print the change that gives the metrics their labels, and keeps the tags that you have")
    .argument("[object]", "a file, or - for standard input")
    .option("--json", "print JSON")
    .addHelpText(
      "after",
      "\nFor Istio's mesh ConfigMap, or no object, it prints values for istiod's chart. For a workload, or an\n" +
        'EnvoyProxy of Envoy Gateway, it prints a patch for "kubectl patch --type merge --patch-file".\n' +
        examples(
          "kubectl -n istio-system get configmap istio -o yaml | buckstop render stat-tags - > stat-tags.yaml",
          "kubectl -n shop get deployment cart -o yaml | buckstop render stat-tags - > cart-tags.yaml",
        ),
    )
    .action(printStatTags);
}
