import { afterAll, beforeAll, beforeEach } from "vitest";
import { EnvoySidecar, type EnvoySidecarOptions } from "./envoy-sidecar.ts";

/** One Envoy for the enclosing suite, with a fresh dependency for each test. */
export function sharedSidecar(options?: EnvoySidecarOptions): EnvoySidecar {
  const sidecar = new EnvoySidecar();
  beforeAll(() => sidecar.launch(options));
  beforeEach(() => sidecar.reset());
  afterAll(() => sidecar.stop());
  return sidecar;
}
