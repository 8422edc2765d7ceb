import { describe, test } from "vitest";
import { modelRunner } from "../../src/drill/model/runner.ts";
import { readScenario } from "../../src/drill/scenario/read.ts";
import { shippedPath } from "../../src/drill/scenario/shipped.ts";
import type { Scenario } from "../../src/drill/scenario/types.ts";
import { MODULE_0_2_0 } from "../support/released.ts";
import { holds, onlyVariants, readCase } from "./holds.ts";

const SHIPPED = [
  "bad-zone",
  "fewer-served",
  "hang",
  "istio-grpc",
  "no-headers",
  "outage",
  "overload",
  "relay",
  "shedding",
];
const CASES = [
  "brown-out",
  "deadline-in-last-try",
  "mostly-failing",
  "one-a-minute",
  "outage-after-rest",
  "stray-timeouts",
];

/** The variant `adaptive`, with release 0.2.0 on every other service, and the variants that it is compared with. */
function mixed(scenario: Scenario, parity: number): Scenario {
  const { services } = scenario.variants.find(({ name }) => name === "adaptive")!;
  for (const [hop, service] of [...services.values()].entries())
    if (hop % 2 === parity) service.module = MODULE_0_2_0;
  const others = scenario.expectations.flatMap(({ variant, bound }) =>
    variant === "adaptive" && "near" in bound ? bound.near : [],
  );
  return onlyVariants(scenario, ["adaptive", ...others]);
}

describe.each([
  ["even", 0],
  ["odd", 1],
])("with release 0.2.0 on the %s hops, adaptive keeps its bounds in", (_, parity) => {
  test.each([...SHIPPED, ...CASES])("%s", async (name) => {
    const scenario = await (SHIPPED.includes(name) ? readScenario(shippedPath(name)) : readCase(name));
    await holds(mixed(scenario, parity), modelRunner());
  });
});
