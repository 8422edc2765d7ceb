// The filter's cost is its crossings between Envoy and the module. docs/performance.md has their price.

import { expect, it } from "vitest";
import { OK, type Outcome, Sidecar, times, traceparent, UNRETRIED } from "./sidecar.ts";

const REQUESTS = 128;

/** For each request, once its dependency's scores have settled. */
function crossings(outcome: Outcome, sidecar = new Sidecar({}, { workers: 1 })) {
  const serve = (id: number) =>
    sidecar.serve({ db: outcome }, outcome, { traceparent: traceparent(id + 1), "x-request-id": `r${id}` });
  times(400, serve);

  const calls: Record<string, number> = {};
  sidecar.proxy.beforeHostCall = ({ name }) => void (calls[name] = (calls[name] ?? 0) + 1 / REQUESTS);
  const { callbacks } = sidecar.proxy.crossings;
  times(REQUESTS, serve);

  expect(Object.keys(sidecar.metrics.sumBy("buckstop_links_total", "kind"))).toEqual(["token"]);
  return { callbacks: (sidecar.proxy.crossings.callbacks - callbacks) / REQUESTS, ...calls };
}

it("serves a request and its call in 8 callbacks and 29 host calls", () => {
  const withBody = { ...OK, late: {} };
  expect(crossings(withBody)).toEqual({
    callbacks: 8,
    proxy_get_header_map_pairs: 4,
    proxy_get_property: 4,
    proxy_add_header_map_value: 1,
    proxy_get_shared_data: 6,
    proxy_set_shared_data: 4,
    proxy_increment_metric: 6,
    proxy_remove_header_map_value: 1,
    clock_time_get: 3,
    random_get: 1 / REQUESTS,
  });
});

it("takes 45 host calls when both fail", () => {
  expect(crossings(UNRETRIED)).toEqual({
    callbacks: 8,
    proxy_get_header_map_pairs: 4,
    proxy_get_property: 4,
    proxy_set_property: 6,
    proxy_add_header_map_value: 3,
    proxy_get_shared_data: 8,
    proxy_set_shared_data: 6,
    proxy_increment_metric: 9,
    proxy_record_metric: 1,
    proxy_remove_header_map_value: 1,
    clock_time_get: 3,
    random_get: 1 / REQUESTS,
  });
});

it("at rest, reads the headers, the clock and nothing else, but for one call in 64", () => {
  const sidecar = new Sidecar({ preset: "adaptive" }, { workers: 1 });
  sidecar.fallAsleep(20);
  const sampled = 1 / 64;
  expect(crossings({ ...OK, late: {} }, sidecar)).toEqual({
    callbacks: 8,
    proxy_get_header_map_pairs: 4,
    clock_time_get: 2 + 2 * sampled,
    proxy_increment_metric: 2 + 3 * sampled,
    proxy_get_property: 2 * sampled,
    proxy_get_shared_data: sampled,
  });
});
