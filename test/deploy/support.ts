import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { buckstop, scratchFolder } from "../support/cli.ts";

/** As Kubernetes reads them. */
export const objectsIn = (text: string) =>
  parseAllDocuments(text, { version: "1.1" })
    .map((document) => document.toJS())
    .filter(Boolean);

export const pluginOf = (envoyFilter: any) =>
  envoyFilter.spec.configPatches[1].patch.value.typed_config.config;

/** The filter config in an Istio object of any API. */
export const configIn = (object: any) =>
  (object.spec.wasm ?? object.spec).pluginConfig ?? JSON.parse(pluginOf(object).configuration.value);

export function fileWith(content: string | Buffer, name = "config.json") {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

/** What `buckstop render` prints, which must succeed. */
export async function render(...args: string[]) {
  const { code, stdout, stderr } = await buckstop(["render", ...args]);
  expect(code, stderr).toBe(0);
  return objectsIn(stdout);
}
