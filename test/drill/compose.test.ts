import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { DEFAULT_ENVOY_VERSION } from "../../src/drill/envoy/fetch.ts";
import { packagePath } from "../../src/package.ts";
import { SERVICES, sidecarConfig } from "./compose-files.ts";
import { expectGenerated } from "./generated.ts";

test.each(SERVICES)("the Compose sidecar of %s has the config that a drill would give it", async (name) => {
  await expectGenerated(`envoy/compose/${name}.yaml`, sidecarConfig(name));
});

test("the Compose file uses the version of Envoy that drills do", () => {
  expect(readFileSync(packagePath("envoy/compose.yaml"), "utf8")).toContain(
    `envoy:v${DEFAULT_ENVOY_VERSION}}`,
  );
});
