import { expect, onTestFinished } from "vitest";
import { type Mesh, startMesh } from "../../src/drill/envoy/mesh.ts";
import { buckstop } from "../support/cli.ts";
import { variantOf } from "./model.ts";

/** Real Envoys for one test. */
export async function meshFor(scenario: object) {
  const mesh = await startMesh(variantOf(scenario));
  onTestFinished(() => mesh.close());
  return mesh;
}

export const adminsOf = (mesh: Mesh) => mesh.envoys.map((envoy) => envoy.admin);

/** What a command prints with --json. */
export async function report(...args: string[]) {
  const { code, stdout, stderr } = await buckstop([...args, "--json"]);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}
