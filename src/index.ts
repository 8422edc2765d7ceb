/**
 * The drill as a library: describe a mesh and its faults, play it on real Envoys or in the model, read the result.
 *
 * ```ts
 * const result = await runDrill(await readScenario("outage.yaml"), await envoyRunner());
 * ```
 */
export { type DrillOptions, runDrill } from "./drill/drill.ts";
export {
  type AppContext,
  type Mesh,
  type MeshOptions,
  type StartApp,
  startMesh,
} from "./drill/envoy/mesh.ts";
export { envoyRunner } from "./drill/envoy/runner.ts";
export { modelRunner } from "./drill/model/runner.ts";
export type {
  Check,
  DrillResult,
  Reason,
  ServiceTally,
  Tally,
  Timeline,
  VariantResult,
} from "./drill/result.ts";
export type { Runner, RunOptions } from "./drill/runner.ts";
export type { ScenarioFile } from "./drill/scenario/format.ts";
export { parseScenario, readScenario } from "./drill/scenario/read.ts";
export { resolveScenario } from "./drill/scenario/resolve.ts";
export type { Scenario, Variant } from "./drill/scenario/types.ts";
export { UserError } from "./errors.ts";
export type { Sample } from "./metrics/exposition.ts";
export { modulePath, VERSION } from "./package.ts";
