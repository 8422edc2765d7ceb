/** Chains of apps in different languages, each with its library's own pauses. docs/apps.md has the table. */
import { describe, expect, test } from "vitest";
import { type Library, REQUESTS_A_SECOND } from "./chain.ts";
import { type Fault, type Figures, flaky, hang, outage, overload, restart } from "./faults.ts";
import { playTogether, type Run, TRACING } from "./play.ts";

const PATIENT: Library[] = ["go-retryablehttp", "got", "resilience4j", "urllib3"];
const QUICK: Library[] = ["resilience4j", "axios-retry", "urllib3"];
const GRPC: Library[] = ["grpc-go", "grpc-go", "grpc-go"];

/** The share of requests by which two runs may differ. */
const NOISE = 0.015;

/** A run with the filter for each kind of tracing, and a control run. `fault` is told which it is. */
function compared(
  name: string,
  chain: Omit<Run, "hasFilter" | "fault">,
  fault: (hasFilter: boolean) => Fault,
) {
  const runs: Record<string, Run> = {
    [`${name}, no filter`]: { ...chain, hasFilter: false, fault: fault(false) },
  };
  for (const [tracing, isTraced] of TRACING)
    runs[`${name}, ${tracing}`] = { ...chain, hasFilter: true, isTraced, fault: fault(true) };
  return runs;
}

/** Without the filter, one request is storm enough. */
const requests = (hasFilter: boolean) => (hasFilter ? 300 : 1);

function testsOfStorm(figures: (run: string) => Figures, name: string, storm: number) {
  test(`${name}: ${storm}x without the filter`, () => {
    expect(figures(`${name}, no filter`)).toMatchObject({ load: storm, served: 0, servedAfter: 1 });
  });

  test.each(TRACING)(`${name}: at most 1.3x with it, and then everything is served again: %s`, (tracing) => {
    const { load, servedAfter } = figures(`${name}, ${tracing}`);
    expect(load).toBeGreaterThanOrEqual(1);
    expect(load).toBeLessThanOrEqual(1.3);
    expect(servedAfter).toBe(1);
  });
}

describe("while every attempt fails", () => {
  const figures = playTogether({
    // For a minute, which takes no longer than the hang's last retries do.
    ...compared("outage", { libraries: PATIENT }, (hasFilter) => outage(hasFilter ? 600 : 1)),
    ...compared("hang", { libraries: PATIENT, timeoutSeconds: 3 }, (hasFilter) => hang(requests(hasFilter))),
  });
  testsOfStorm(figures, "outage", 180);
  testsOfStorm(figures, "hang", 180);
});

describe("where retries cure", () => {
  // Without the filter, the full rate would make more retries than the apps have CPU for.
  const restartAtItsRate = (hasFilter: boolean) => restart(hasFilter ? REQUESTS_A_SECOND : 2);
  const figures = playTogether({
    ...compared("flaky", { libraries: QUICK }, () => flaky(200)),
    ...compared("restart", { libraries: PATIENT }, restartAtItsRate),
    ...compared("gRPC restart", { libraries: GRPC }, restartAtItsRate),
  });

  test.each([
    ["flaky", "untraced"],
    ["flaky", "OpenTelemetry"],
    ["restart", "untraced"],
    ["restart", "OpenTelemetry"],
    ["gRPC restart", "OpenTelemetry"],
  ])("%s, %s: as many are served as without the filter", (name, tracing) => {
    const control = figures(`${name}, no filter`);
    expect(control.served).toBe(1);
    expect(figures(`${name}, ${tracing}`).served).toBeGreaterThanOrEqual(control.served - NOISE);
  });

  // A stated limit. Half of these 80 requests are sent while the leaf is away.
  test("gRPC restart, untraced: at most ten requests are lost", () => {
    expect(figures("gRPC restart, untraced").served).toBeGreaterThanOrEqual(70 / 80);
  });

  test.each([
    ["restart", "untraced", 1.8],
    ["restart", "OpenTelemetry", 1.8],
    ["gRPC restart", "OpenTelemetry", 1.8],
    // A stated limit: with no ids and one URL, the leaf's caller cannot tell which calls are made for a retry.
    ["gRPC restart", "untraced", 2.5],
  ])("%s, %s: the leaf gets at most %dx while it is away", (name, tracing, bound) => {
    expect(figures(`${name}, no filter`).load).toBeGreaterThan(5);
    expect(figures(`${name}, ${tracing}`).load).toBeLessThanOrEqual(bound);
  });
});

describe("writes, and an overload", () => {
  const figures = playTogether({
    ...compared("POST", { libraries: PATIENT, method: "POST" }, (hasFilter) => outage(requests(hasFilter))),
    ...compared("overload", { libraries: QUICK, timeoutSeconds: 2 }, () => overload),
  });
  // got and urllib3 do not retry a POST.
  testsOfStorm(figures, "POST", 15);

  test("the overload outlasts its cause without the filter", () => {
    expect(figures("overload, no filter").servedAfter).toBe(0);
  });

  test.each(TRACING)("the overload ends with it: %s", (tracing) => {
    const { served, servedAfter } = figures(`overload, ${tracing}`);
    expect(servedAfter).toBe(1);
    expect(served).toBeGreaterThan(figures("overload, no filter").served);
  });
});
