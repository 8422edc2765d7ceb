import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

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
  { files: ["test/**"], rules: { "@typescript-eslint/no-explicit-any": "off" } },
);
