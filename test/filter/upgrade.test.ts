// Shared data outlives a module, and during a swap both modules run on it side by side.

import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { filterModule } from "../../src/host/index.ts";
import { VERSION } from "../../src/package.ts";
import { MODULE_0_2_0 } from "../support/released.ts";
import { EXHAUSTED, OK, type Sidecar, TIMED_OUT, times, traced, UNCLAIMED } from "./sidecar.ts";

const MODULES = { "0.2.0": new WebAssembly.Module(readFileSync(MODULE_0_2_0)), [VERSION]: filterModule() };
const CONFIG = { preset: "adaptive", sendToken: true, retryBudget: { percent: 50 } };
const REPEAT = { ":path": "/again" };

/** Fills every table, and returns all that the filter did meanwhile. */
function play(sidecar: Sidecar, dependencies: string[]) {
  const outcomes = [EXHAUSTED, TIMED_OUT, UNCLAIMED];
  const exchanges = dependencies.flatMap((dependency, index) =>
    times(20, (count) => {
      sidecar.proxy.advance(10);
      const request = sidecar.receive({ ":path": `/${dependency}` });
      const calls = times(2, () => request.call(dependency, outcomes[index]!, REPEAT));
      calls.push(sidecar.call(dependency, outcomes[index]!, REPEAT));
      return [...calls, request.respond(count % 4 ? 200 : 503)];
    }).flat(),
  );
  return exchanges.map(({ denied, lifted, headers, reason }) => ({ denied, lifted, headers, reason }));
}

describe.each([
  ["0.2.0", VERSION],
  [VERSION, "0.2.0"],
])("after a swap from %s to %s", (from, to) => {
  function swapped() {
    const sidecar = traced(CONFIG, { module: MODULES[from] });
    play(sidecar, ["db", "ads", "pay"]);
    const open = sidecar.receive();
    open.call("db", UNCLAIMED);
    sidecar.swap(MODULES[to]!, CONFIG);
    return { sidecar, open };
  }

  it("the new module acts as on a proxy that has just started", () => {
    const dependencies = ["pay", "db", "ads"];
    const fresh = play(traced(CONFIG, { module: MODULES[to] }), dependencies);
    expect(fresh.some(({ denied }) => denied)).toBe(true);
    expect(play(swapped().sidecar, dependencies)).toEqual(fresh);
  });

  it("a request that the old module opened keeps its verdict, and its later calls go through", () => {
    const { open } = swapped();
    expect(open.call("db", OK).headers).toEqual({ ":status": "200" });
    expect(open.respond(503).origin).toMatch(/^owner="disk"/);
  });

  it("buckstop_info shows the new version alone", () => {
    const { metrics } = swapped().sidecar;
    expect(metrics.select("buckstop_info", { version: from }).map(({ value }) => value)).toEqual([0, 0]);
    expect(metrics.sumBy("buckstop_info", "version")).toEqual({ [to]: 2 });
  });
});
