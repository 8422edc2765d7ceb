// The counters of retries and of full tables. Other tests show what the rest count.

import { describe, expect, it } from "vitest";
import {
  EXHAUSTED,
  OK,
  ORIGIN,
  POST,
  RECOVERED,
  RETRIED,
  Sidecar,
  type SidecarOptions,
  times,
  traced,
  UNRETRIED,
} from "./sidecar.ts";

/** In an outage, each of 30 requests tries a read and a write twice. */
function outage(mode: string) {
  const sidecar = traced({ mode });
  const calls = times(30, () => sidecar.receive()).flatMap((request) =>
    [{}, {}, POST, POST].map((headers) => request.call("db", UNRETRIED, headers)),
  );
  const byKind = (name: string) => sidecar.metrics.sumBy(name, "kind", { dependency: "db" });
  return {
    answered: calls.filter((call) => call.absorbed).length,
    calls: sidecar.metrics.sum("buckstop_calls_total"),
    repeats: byKind("buckstop_repeats_total"),
    refusals: byKind("buckstop_refusals_total"),
    modes: Object.keys(sidecar.metrics.sumBy("buckstop_refusals_total", "mode")),
  };
}

describe("repeats and refusals", () => {
  it("are counted by kind, and a refused call is no call", () => {
    expect(outage("enforce")).toEqual({
      answered: 34,
      calls: 120 - 34,
      repeats: { proven: 13, likely: 13 },
      refusals: { proven: 17, likely: 17 },
      modes: ["enforce"],
    });
  });

  it("in `observe` are all sent, and the refusals are those that `enforce` makes", () => {
    expect(outage("observe")).toEqual({
      answered: 0,
      calls: 120,
      repeats: { proven: 30, likely: 30 },
      refusals: { proven: 17, likely: 17 },
      modes: ["observe"],
    });
  });

  it("a first call for a request that is a retry is no repeat, but the request is counted", () => {
    const sidecar = traced();
    for (const headers of [{}, { [RETRIED]: "1" }, { "x-envoy-attempt-count": "2" }])
      sidecar.serve({ db: UNRETRIED }, 503, headers);
    const sums = ["repeats", "retried_requests"].map((name) => sidecar.metrics.sum(`buckstop_${name}_total`));
    expect(sums).toEqual([0, 2]);
  });
});

it("`observe` counts the cures that it would have lost, by Envoy's retries and the app's", () => {
  const sidecar = traced({ mode: "observe" });
  sidecar.call("db", RECOVERED);
  const request = sidecar.overdraw().receive();
  for (const outcome of [UNRETRIED, OK]) request.call("db", outcome);
  sidecar.call("db", RECOVERED);
  expect(sidecar.metrics.sumBy("buckstop_cures_total", "kind")).toEqual({ plain: 1, denied: 2 });
});

describe("buckstop_table_full_total", () => {
  const name = (index: number) =>
    index.toString(20).replace(/./g, (digit) => "ghijklmnopqrstuvwxyz"[parseInt(digit, 20)]!);
  const owned = (owner: string, hops = 1) => ({
    status: 503,
    headers: { [ORIGIN]: `owner="${owner}", hops=${hops}` },
  });

  it.each<[string, number, SidecarOptions, (sidecar: Sidecar, index: number) => unknown]>([
    ["endpoints", 256, {}, (sidecar, index) => sidecar.receive({}, { name: name(index) }).respond(503)],
    ["owners", 2047, {}, (sidecar, index) => sidecar.call("db", owned(name(index)))],
    [
      "edges",
      1024,
      {},
      (sidecar, index) =>
        sidecar.serve({ [name(index >> 5)]: EXHAUSTED }, 503, { ":path": `/${name(index % 32)}` }),
    ],
    [
      "root_errors",
      2047,
      { gateway: true },
      (sidecar, index) => sidecar.call("db", owned(name(index >> 5), 1 + (index % 32))),
    ],
    ["served_by", 2047, {}, (sidecar, index) => sidecar.call(name(index % 32), owned(name(index >> 5), 0))],
  ])("names the table of %s once its %i places are taken", (kind, places, options, add) => {
    const sidecar = traced({}, { workers: 1, ...options });
    const full = () => Object.keys(sidecar.metrics.sumBy("buckstop_table_full_total", "kind"));
    times(places, (index) => void add(sidecar, index));
    expect(full()).toEqual([]);
    add(sidecar, places);
    expect(full()).toEqual([kind]);
  });

  it("names the table of health when a record in use has to give way", () => {
    const sidecar = new Sidecar({}, { workers: 1 });
    const full = () => sidecar.metrics.sumBy("buckstop_table_full_total", "kind");
    times(4000, (index) => void sidecar.call(`outbound|80|v${index}|db.shop.svc.cluster.local`, OK));
    expect(Object.keys(full())).toEqual(["health"]);
  });
});
