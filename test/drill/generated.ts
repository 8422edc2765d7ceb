import { format, resolveConfig } from "prettier";
import { expect } from "vitest";
import { packagePath } from "../../src/package.ts";

/** Holds a file of the package equal to what generates it. `vitest run --update` rewrites the file. */
export async function expectGenerated(file: string, content: string) {
  const filepath = packagePath(file);
  await expect(await format(content, { ...(await resolveConfig(filepath)), filepath })).toMatchFileSnapshot(
    filepath,
  );
}
