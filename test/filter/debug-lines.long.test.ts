/** With Envoy's `wasm` logger at debug, each decision leaves a line with its inputs and the request's id. */
import { describe, expect, it } from "vitest";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { answer, type EnvoySidecar } from "./envoy-sidecar.ts";
import { sharedSidecar } from "./envoy-suite.ts";
import { repeat } from "./envoy-traffic.ts";
import { UNCLAIMED } from "./sidecar.ts";

const config = { preset: "adaptive", rest: false };

/** Brings about a lift, verdicts, denials and refusals. Each request's id names the step. */
async function makeDecisions(sidecar: EnvoySidecar, run: string): Promise<void> {
  sidecar.reset();
  for (const dependency of [answer(503, UNCLAIMED.headers), answer(200)]) {
    sidecar.dependency = dependency;
    await sidecar.send("outbound", { headers: { "x-request-id": `${run}-start` } });
  }
  sidecar.dependency = answer(503, UNCLAIMED.headers);
  const headers = { "x-request-id": `${run}-lifted` };
  await sidecar.serve((request) => sidecar.callFor(request).then(() => 500), { path: "/orders/7", headers });
  sidecar.dependency = answer(503);
  const call = (step: string, id: number) =>
    sidecar.send("outbound", { path: `/?id=${id}`, headers: { "x-request-id": `${run}-${step}` } });
  await repeat(30, (id) => call("outage", id));
  await repeat(5, () => call("repeat", 0));
}

describe("with --component-log-level wasm:debug", () => {
  // One worker, since a worker that has not seen a retry counts none as removed.
  const sidecar = sharedSidecar({
    config,
    envoy: { workers: 1, args: ["--component-log-level", "wasm:debug"] },
  });

  it("each decision has one line", async () => {
    await makeDecisions(sidecar, "a");
    const dependency = sidecar.dependencyName;
    const linesOf = (request: string) => sidecar.decisions().filter((line) => line.request === request);
    const refusal = await waitFor("a refusal", () =>
      linesOf("a-repeat").find(({ decision }) => decision === "absorb"),
    );
    expect(refusal).toMatchObject({ dependency, kind: "likely" });
    expect(linesOf("a-outage").filter(({ decision }) => decision === "verdict")).toHaveLength(30);
    expect(linesOf("a-lifted")).toMatchObject([
      { decision: "lift", role: "outbound", mode: "enforce", dependency, lifts: "5" },
      {
        decision: "verdict",
        role: "outbound",
        dependency,
        reason: "passed",
        status: "503",
        said_stop: "true",
      },
      { decision: "verdict", role: "inbound", reason: "passed", owner: "disk", veto: "false" },
    ]);
    const denials = () => sidecar.decisions().filter(({ decision }) => decision === "denial");
    const counted = await sidecar.metric("buckstop_retries_removed_total", {
      dependency,
      mechanism: "bucket",
    });
    await expect.poll(denials, { timeout: 30_000 }).toHaveLength(counted);
    expect(denials()[0]).toMatchObject({ dependency, mechanism: "bucket", retries: "0" });
  });

  it("a request's id cannot pass for another key", async () => {
    sidecar.app = answer(500);
    await sidecar.send("inbound", { headers: { "x-request-id": "b reason=passed\tveto=true" } });
    const line = await waitFor("the line", () =>
      sidecar.decisions().find(({ request }) => request!.startsWith("b")),
    );
    expect(line).toMatchObject({ request: "b_reason_passed_veto_true", reason: "own", veto: "false" });
  });
});

describe("at Envoy's usual level", () => {
  const sidecar = sharedSidecar({ config, envoy: { logLevel: "info", workers: 1 } });

  const setLevel = (level: string) =>
    fetch(`http://${sidecar.envoy.admin}/logging?wasm=${level}`, { method: "POST" });
  const requestsLogged = () => new Set(sidecar.decisions().map(({ request }) => request));

  /** The filter asks for the level only now and then, so a line comes after a moment. */
  async function switchOn(request: string): Promise<void> {
    await setLevel("debug");
    sidecar.app = answer(500);
    await waitFor("a line", async () => {
      await sidecar.send("inbound", { headers: { "x-request-id": request } });
      return requestsLogged().has(request);
    });
  }

  it("there are none, until the admin port switches them on, and none once it has switched them off", async () => {
    await makeDecisions(sidecar, "before");
    await switchOn("first");
    await makeDecisions(sidecar, "during");
    await setLevel("info");
    await makeDecisions(sidecar, "after");
    await switchOn("last");
    expect([...requestsLogged()]).toEqual([
      "first",
      "during-start",
      "during-lifted",
      "during-outage",
      "during-repeat",
      "last",
    ]);
  });
});
