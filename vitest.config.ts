import { defineConfig } from "vitest/config";

const SUFFIXED = "test/**/*.{envoy,system,istio,kube,package,long,model,clients,containers}.test.ts";

/** A suite that starts real processes. Its files run one at a time, so that they do not starve each other. */
function withProcesses(name: string, groupOrder: number, timeout = 180_000, globalSetup: string[] = []) {
  return {
    test: {
      name,
      include: [`test/**/*.${name}.test.ts`],
      testTimeout: timeout,
      hookTimeout: timeout,
      fileParallelism: false,
      globalSetup,
      sequence: { groupOrder },
    },
  };
}

export default defineConfig({
  test: {
    // Else files are ordered by their last run, and those that share a cluster would meet other leftovers than in CI.
    cache: false,
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: [SUFFIXED],
          testTimeout: 60_000,
          maxWorkers: "100%",
        },
      },
      // Long runs in virtual time. They need only CPU, so their files run side by side.
      {
        test: {
          name: "model",
          include: ["test/**/*.model.test.ts"],
          testTimeout: 600_000,
          maxWorkers: "100%",
        },
      },
      withProcesses("envoy", 1),
      withProcesses("system", 2),
      withProcesses("istio", 3),
      withProcesses("package", 4, 600_000),
      withProcesses("long", 5, 600_000),
      withProcesses("kube", 6, 600_000, ["test/kube/setup.ts"]),
      withProcesses("clients", 7, 300_000, ["test/clients/setup.ts"]),
      withProcesses("containers", 8, 300_000),
    ],
  },
});
