/** Runs without the filter are the same for every build of it, and their storms take most of the time. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { VariantResult } from "../src/drill/result.ts";
import type { Runner } from "../src/drill/runner.ts";
import { proxiesOf } from "../src/drill/scenario/topology.ts";
import { writeWhole } from "../src/io/files.ts";
import { packagePath } from "../src/package.ts";

/** A change to these may change a result. */
const SOURCES = ["src/drill/model", "src/drill/workload"].map((folder) => packagePath(folder));

const withMaps = (_key: string, value: unknown): unknown => (value instanceof Map ? [...value] : value);

export function cachingRunner(model: Runner, folder: string): Runner {
  mkdirSync(folder, { recursive: true });
  const sources = createHash("sha256");
  for (const source of SOURCES) {
    for (const file of readdirSync(source).sort()) sources.update(readFileSync(join(source, file)));
  }
  return {
    name: model.name,
    async run(variant, options) {
      if (proxiesOf(variant).some(({ filter }) => filter)) return model.run(variant, options);
      const path = join(
        folder,
        `${sources.copy().update(JSON.stringify(variant, withMaps)).digest("hex")}.json`,
      );
      if (existsSync(path)) return JSON.parse(readFileSync(path, "utf8")) as VariantResult;
      const result = await model.run(variant, options);
      await writeWhole(path, JSON.stringify(result));
      return result;
    },
  };
}
