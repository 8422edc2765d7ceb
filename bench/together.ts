import { type Mesh, startMesh } from "../src/drill/envoy/mesh.ts";
import type { VariantResult } from "../src/drill/result.ts";
import type { Variant } from "../src/drill/scenario/types.ts";

/**
 * Plays variants on real Envoy at the same time, for those that mostly wait. Every mesh has started before any gets
 * its load, since a start takes far more CPU than a run.
 */
export async function playTogether(variants: Variant[]): Promise<VariantResult[]> {
  const meshes: Mesh[] = [];
  try {
    for (const variant of variants) meshes.push(await startMesh(variant));
    return await Promise.all(meshes.map((mesh) => mesh.run()));
  } finally {
    await Promise.all(meshes.map((mesh) => mesh.close()));
  }
}
