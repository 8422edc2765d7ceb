import { fileURLToPath } from "node:url";
import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";
import imports from "./scripts/lint-imports.js";

/** Under `folder`, imports point down the layers, never up or sideways, and form no cycle. */
function layered(folder, layers, also) {
  const root = fileURLToPath(new URL(folder, import.meta.url));
  return {
    files: [`${folder}/**/*.ts`],
    plugins: { imports },
    rules: { "imports/layers": ["error", { root, layers, also }], "imports/no-cycle": "error" },
  };
}

export default typescript.config(
  { ignores: ["dist/"] },
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { rules: { "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_" }] } },
  {
    // Type-aware rules stay off assembly/: they take u64 for number, and their fixes change the arithmetic.
    files: ["src/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-module-boundary-types": "error" },
  },
  {
    files: ["assembly/**/*.ts"],
    rules: {
      "no-loss-of-precision": "off", // 64-bit literals are exact in AssemblyScript
      "no-restricted-syntax": [
        "error",
        { selector: "ThrowStatement", message: "A throw traps the VM." },
        { selector: "TSNonNullExpression", message: "A failed non-null assertion traps the VM." },
        { selector: "CallExpression[callee.name='assert']", message: "A failed assertion traps the VM." },
      ],
    },
  },
  layered("assembly", [
    ["index.ts"],
    ["roles"],
    ["link"],
    ["state"],
    ["config", "http"],
    ["host"],
    ["policy", "bytes", "version.ts"],
  ]),
  layered(
    "src",
    [
      ["cli", "index.ts"],
      ["assess", "check", "deploy", "drill", "fleet"],
      ["filter", "mesh", "metrics"],
      ["host"],
      ["io"],
      ["package.ts"],
      ["errors.ts"],
    ],
    [["assess", "drill"]],
  ),
  {
    files: ["src/**/*.ts"],
    ignores: ["src/cli/**"],
    rules: {
      "no-console": "error",
      "no-restricted-properties": [
        "error",
        ...["stdout", "stderr", "exit", "exitCode"].map((property) => ({
          object: "process",
          property,
          message: "Only src/cli prints or sets an exit code.",
        })),
      ],
    },
  },
  { files: ["test/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
);
