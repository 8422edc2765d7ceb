/** The linter keeps the layout. These tests show that it would notice. */
import { ESLint } from "eslint";
import { expect, test } from "vitest";
import { packagePath } from "../src/package.ts";

const linter = new ESLint({
  cwd: packagePath("."),
  overrideConfig: { languageOptions: { parserOptions: { projectService: false } } },
  ruleFilter: ({ ruleId }) => /^imports\/|^no-restricted-properties$/.test(ruleId),
});

async function complaints(file: string, text: string) {
  const [{ messages }] = await linter.lintText(text, { filePath: packagePath(file) });
  return messages.map(({ message }) => message).join("\n");
}

test.each([
  ["src/drill/new.ts", 'import "../cli/output.ts";', "drill may not import cli, which lies above it"],
  [
    "src/check/new.ts",
    'await import("../drill/drill.ts");',
    "check may not import drill, which lies beside it",
  ],
  ["src/drill/new.ts", 'export type * from "../assess/result.ts";', "drill may not import assess"],
  ["src/attic/new.ts", 'import "../errors.ts";', "attic is in no layer"],
  [
    "src/io/escape.ts",
    'import type { Column } from "./table.ts";',
    "A cycle: src/io/escape.ts -> src/io/table.ts -> src/io/escape.ts",
  ],
  ["src/fleet/new.ts", "process.exitCode = 1;", "Only src/cli"],
  ["assembly/host/new.ts", 'import "../index";', "host may not import index.ts"],
  ["assembly/roles/pool.ts", 'import "../index";', "A cycle: assembly/roles/pool.ts -> assembly/index.ts"],
])("%s may not hold %s", async (file, text, complaint) => {
  expect(await complaints(file, text)).toContain(complaint);
});

test("assess may use drill, and what lies below", async () => {
  expect(await complaints("src/assess/new.ts", 'import "../drill/drill.ts"; import "../io/text.ts";')).toBe(
    "",
  );
});
