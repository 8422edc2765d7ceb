import { onTestFinished } from "vitest";
import { startMesh, type MeshOptions } from "../../src/drill/envoy/mesh.ts";
import type { Tally } from "../../src/drill/result.ts";
import type { ScenarioFile } from "../../src/drill/scenario/format.ts";
import { resolveScenario } from "../../src/drill/scenario/resolve.ts";

/** A calls B calls C calls D. */
export const CHAIN = { A: { calls: ["B"] }, B: { calls: ["C"] }, C: { calls: ["D"] }, D: {} };

/** The scenario as written, with no variant's changes. */
export function variantOf(file: ScenarioFile) {
  return resolveScenario({ ...file, variants: { only: {} } }).variants[0];
}

/** A mesh on real Envoy that is closed when the test ends. */
export async function meshOf(file: ScenarioFile, options?: MeshOptions) {
  const mesh = await startMesh(variantOf(file), options);
  onTestFinished(() => mesh.close());
  return mesh;
}

export function loads({ services }: Tally) {
  return Object.fromEntries(Object.entries(services).map(([name, { load }]) => [name, load]));
}
