import { beforeAll, describe, test } from "vitest";
import { playTogether } from "../../bench/together.ts";
import { envoyRunner } from "../../src/drill/envoy/runner.ts";
import type { VariantResult } from "../../src/drill/result.ts";
import type { Runner } from "../../src/drill/runner.ts";
import type { Scenario, Variant } from "../../src/drill/scenario/types.ts";
import { ALL_DRILLS, holds, onlyVariants, readCase } from "./holds.ts";

const PLAIN = "plain retries";

/** These send 10 requests a second and mostly wait, so they play at once. No timeout of theirs decides a figure. */
const UNHURRIED: Record<string, string[]> = {
  "app-loops": [PLAIN, "GET, nothing forwarded", "POST, request id, one URL", "gRPC", "changing header"],
  "end-clients": [PLAIN, "one URL", "no retries"],
  "flaky-after-outage": ["GET"],
  "retry-after": ["429"],
};

describe("retries in app code and end clients, on Envoy", () => {
  const scenarios = new Map<string, Scenario>();
  const results = new Map<Variant, VariantResult>();
  const played: Runner = { name: "Envoy", run: (variant) => Promise.resolve(results.get(variant)!) };

  beforeAll(async () => {
    for (const [name, variants] of Object.entries(UNHURRIED)) {
      scenarios.set(name, onlyVariants(await readCase(name), variants));
    }
    const variants = [...scenarios.values()].flatMap((scenario) => scenario.variants);
    for (const [index, result] of (await playTogether(variants)).entries())
      results.set(variants[index], result);
  });

  test.each(Object.keys(UNHURRIED))("%s", async (name) => void (await holds(scenarios.get(name)!, played)));
});

test("apps that give up on a try by their own timeout, on Envoy", async () => {
  await holds(
    onlyVariants(await readCase("app-loops-with-timeouts"), [PLAIN, "new sidecars"]),
    await envoyRunner(),
  );
});

const QUICK = ["bad-replica-and-dead-extra", "brown-out", "rolling-deploy", "unmarked-app-retries"];
const SLOW = [
  ...Object.keys(UNHURRIED),
  "app-loops-with-timeouts",
  "bad-zone-under-a-plain-caller",
  "batch-of-writes",
  "budget-at-rest",
  "hang-after-rest",
  "hostile-client",
  "outage-after-rest",
  "rare-endpoint-at-rest",
  "stray-timeouts",
  "two-calls-one-method",
  "zone-that-hangs",
];

// One at a time: a second drill takes CPU just when a fault begins, and so changes its load.
test.each(ALL_DRILLS ? [...QUICK, ...SLOW] : QUICK)(
  "%s, on Envoy",
  async (name) => {
    await holds(await readCase(name), await envoyRunner());
  },
  1_200_000,
);
