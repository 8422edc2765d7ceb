// stored/ holds shared data as released modules wrote it. A file there never changes; a new format adds one.

import { describe, expect, it } from "vitest";
import { EXHAUSTED, Sidecar, traceparent } from "./sidecar.ts";
import adaptiveRecords from "./stored/format-1-adaptive.json" with { type: "json" };
import formatOne from "./stored/format-1.json" with { type: "json" };

const CONFIG = { retryBudget: { percent: 10 } };
const REPEAT = { baggage: formatOne.baggage, "grpc-previous-rpc-attempts": "1" };

function upgraded(sharedData: Record<string, string>, config: object) {
  const sidecar = new Sidecar(config);
  for (const [key, hex] of Object.entries(sharedData)) {
    sidecar.proxy.sharedData.set(key, Buffer.from(hex, "hex"));
  }
  sidecar.reconfigure(config);
  return sidecar;
}

const KNOWLEDGE: Record<string, (sidecar: Sidecar) => boolean> = {
  "that an edge is optional": (sidecar) =>
    sidecar.serve({ ads: EXHAUSTED }, 503, { ":path": "/home" }).reason === "coincidence",
  "that a dependency is calm": (sidecar) => sidecar.serve({ calm: EXHAUSTED }).reason === "calm",
  "that a dependency times out": (sidecar) => sidecar.begin("slow").denied,
  "that a budget is spent": (sidecar) => sidecar.begin("costly").denied,
  "an open request's token and failed call": (sidecar) => sidecar.begin("db", REPEAT).absorbed,
  "an open request's trace id": (sidecar) => {
    sidecar.begin("db", { traceparent: traceparent(1) });
    return sidecar.metrics.sum("buckstop_links_total", { kind: "trace" }) === 1;
  },
};

describe("from shared data in format 1, the filter knows", () => {
  it.each(Object.entries(KNOWLEDGE))("%s", (_, isKnown) => {
    expect(isKnown(new Sidecar(CONFIG))).toBe(false);
    expect(isKnown(upgraded(formatOne.sharedData, CONFIG))).toBe(true);
  });
});

describe("from the tables that release 0.2.0 added, the filter knows", () => {
  const config = { preset: "adaptive" };
  it.each<[string, (sidecar: Sidecar) => boolean]>([
    ["that a retry bucket is empty", (sidecar) => sidecar.begin("down").denied],
    ["that a dependency is partly failing", (sidecar) => sidecar.begin("flaky").lifted],
    [
      "that a subset times out",
      (sidecar) =>
        sidecar.begin("outbound|80|v2|slow.shop.svc.cluster.local", { ":authority": "slow" }).denied,
    ],
  ])("%s", (_, isKnown) => {
    expect(isKnown(new Sidecar(config))).toBe(false);
    expect(isKnown(upgraded(adaptiveRecords.sharedData, config))).toBe(true);
  });
});
