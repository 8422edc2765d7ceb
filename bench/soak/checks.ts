import type { Envoy } from "../../src/drill/envoy/process.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import type { Load } from "./load.ts";

/** What Envoy held at the end of one round. */
export interface Reading {
  requests: number;
  residentMib: number;
  heapMib: number;
  series: number;
  /** The different values of that label. */
  endpoints: number;
}

export interface Check {
  name: string;
  measured: string;
  passed: boolean;
}

/** Over the peak of the warm-up. */
const MAX_GROWTH = 1.05;

const GROWING = {
  residentMib: "resident MiB",
  heapMib: "heap MiB",
};

/** Takes the median of the last readings, since one may catch an old module and a new one side by side. */
export function checkFlat(warmUp: Reading[], last: Reading[]): Check[] {
  return (Object.keys(GROWING) as (keyof typeof GROWING)[]).map((key) => {
    const before = Math.max(...warmUp.map((reading) => reading[key]));
    const after = last.map((reading) => reading[key]).sort((a, b) => a - b)[last.length >> 1]!;
    return {
      name: `${GROWING[key]} stay flat`,
      measured: `up to ${before} in the warm-up, ${after} at the end`,
      passed: before > 0 && after <= before * MAX_GROWTH,
    };
  });
}

/** The endpoint is the one label that a caller controls. Series go on appearing as rare things happen. */
export function checkEndpoints(readings: Reading[]): Check {
  const first = readings[0]?.endpoints ?? 0;
  const most = Math.max(...readings.map(({ endpoints }) => endpoints));
  return {
    name: "distinct paths add no endpoint label",
    measured: `${first} after the warm-up, then up to ${most}, in ${readings.at(-1)?.series} series`,
    passed: first > 0 && most <= first * MAX_GROWTH,
  };
}

export function checkTraffic(load: Load, requests: number, seconds: number, isInTime: boolean): Check[] {
  const wrong = [...load.wrongEndings].map(([what, count]) => `${count} x ${what}`);
  const { expected, missed } = load.unclaims;
  return [
    {
      name: "all requests end in time",
      measured: `${load.sent}, and ${load.sentCalm} calm ones, in ${seconds} s`,
      passed: isInTime && load.sent >= requests,
    },
    { name: "the filter fails no request", measured: wrong.join(", ") || "0", passed: wrong.length === 0 },
    {
      name: "it refuses only retries",
      measured: `${load.refused.retries} retries, ${load.refused.firstAttempts} first attempts`,
      passed: load.refused.firstAttempts === 0,
    },
    {
      name: "no unclaim is missed",
      measured: `${missed} of ${expected}; ${load.claimedAtRest} more began at rest and claimed`,
      passed: missed === 0 && expected > 0,
    },
  ];
}

export async function countVms(envoy: Envoy): Promise<number> {
  return Object.values(await envoy.stats("^wasm\\..*\\.active$"))[0] ?? 0;
}

export async function checkLeftovers(envoy: Envoy, vmsAtStart: number): Promise<Check[]> {
  await waitFor("the last streams to end", async () =>
    Object.values(await envoy.stats("^http\\.(inbound|outbound|edge|relay)\\.downstream_rq_active$")).every(
      (active) => active === 0,
    ),
  );
  const open = (await envoy.metrics()).find(({ name }) => name === "buckstop_ledger_open")?.value;
  // A replaced module's VMs end with their last stream. If they never do, the check below says so.
  await waitFor("the old VMs to end", async () => (await countVms(envoy)) <= vmsAtStart, 10).catch(() => {});
  const vms = await countVms(envoy);
  const errors = envoy.log().match(/^.*\[(error|critical)\].*$/gm) ?? [];
  return [
    { name: "no request is left open in the ledger", measured: String(open), passed: open === 0 },
    {
      name: "no old Wasm VM is left",
      measured: `${vmsAtStart} VMs before, ${vms} after`,
      passed: vms > 0 && vms <= vmsAtStart,
    },
    { name: "Envoy logs no error", measured: errors[0] ?? "0", passed: errors.length === 0 },
  ];
}
