import { afterAll, beforeAll, beforeEach } from "vitest";
import { MODULE_0_2_0 } from "../support/released.ts";
import { EnvoySidecar, type EnvoySidecarOptions } from "./envoy-sidecar.ts";

/** One Envoy for the enclosing suite, with a fresh dependency for each test. */
export function sharedSidecar(options?: EnvoySidecarOptions): EnvoySidecar {
  const sidecar = new EnvoySidecar();
  beforeAll(() => sidecar.launch(options));
  beforeEach(() => sidecar.reset());
  afterAll(() => sidecar.stop());
  return sidecar;
}

export const PRESETS = ["ownership", "adaptive", "uber"] as const;

/** Envoy alone shows what is right. Release 0.2.0, as `render` installed it, shows that a test can fail. */
export type Subject = "plain" | "0.2.0" | (typeof PRESETS)[number];
export const SUBJECTS: readonly Subject[] = ["plain", ...PRESETS];
export const WITH_RELEASE: readonly Subject[] = [...SUBJECTS, "0.2.0"];

export function optionsFor(subject: Subject, options: EnvoySidecarOptions = {}): EnvoySidecarOptions {
  if (subject === "plain") return { ...options, config: false };
  if (subject === "0.2.0") return { ...optionsFor("adaptive", options), module: MODULE_0_2_0 };
  // Rest would make a verdict depend on how long the tests before it took. It has tests of its own.
  return { ...options, config: { preset: subject, rest: false, ...options.config } };
}

export type Play<T> = (sidecar: EnvoySidecar, subject: Subject) => Promise<T>;

/** One Envoy for each subject. Returns a function that plays a case on all of them, and gives each one's result. */
export function sideBySide(options?: EnvoySidecarOptions, subjects: readonly Subject[] = SUBJECTS) {
  const sidecars = subjects.map((subject) => [subject, sharedSidecar(optionsFor(subject, options))] as const);
  return async <T>(play: Play<T>) => {
    const results = sidecars.map(async ([subject, sidecar]) => [subject, await play(sidecar, subject)]);
    return Object.fromEntries(await Promise.all(results)) as Record<Subject, T>;
  };
}

/** The same expected result for each preset. */
export function everyPreset<T>(result: T): Record<(typeof PRESETS)[number], T> {
  return { ownership: result, adaptive: result, uber: result };
}
