import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { chartFiles, istioFiles } from "../../scripts/generated-files.ts";
import { sha256 } from "../../src/deploy/image.ts";
import { packagePath } from "../../src/package.ts";

test.each([
  ["envoy/istio", istioFiles],
  ["envoy/helm/buckstop", chartFiles],
])("%s is current (npm run generate:envoy rewrites it)", (folder, files) => {
  // By digest, since a difference in the module would fill the screen.
  const stale = Object.entries(files()).filter(
    ([path, content]) =>
      sha256(readFileSync(packagePath(`${folder}/${path}`))) !== sha256(Buffer.from(content)),
  );
  expect(stale.map(([path]) => path)).toEqual([]);
});
