import type { Runner } from "../runner.ts";
import { defaultLauncher } from "./launcher.ts";
import { startMesh, type MeshOptions } from "./mesh.ts";

/** Runs each variant on real Envoys: local ones, or those of `options.launcher`. */
export async function envoyRunner(options: MeshOptions = {}): Promise<Runner> {
  const launcher = options.launcher ?? (await defaultLauncher());
  return {
    name: launcher.name,
    async run(variant, runOptions) {
      const mesh = await startMesh(variant, { ...options, launcher });
      try {
        return await mesh.run({}, runOptions);
      } finally {
        await mesh.close();
      }
    },
  };
}
