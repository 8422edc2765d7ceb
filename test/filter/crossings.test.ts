// The filter's cost is its crossings between Envoy and the module. docs/performance.md has their price.

import { expect, it } from "vitest";
import { OK, Sidecar, times, traceparent } from "./sidecar.ts";

const WITH_BODY = { ...OK, late: {} };
const REQUESTS = 128;

it("serves a request and its call in 8 callbacks and 27 host calls, 8 of them for headers and properties", () => {
  const sidecar = new Sidecar({}, { workers: 1 });
  const serve = (id: number) =>
    sidecar.serve({ db: WITH_BODY }, WITH_BODY, {
      traceparent: traceparent(id + 1),
      "x-request-id": `r${id}`,
    });
  // Until the new dependency's scores have faded.
  times(400, serve);

  const calls: Record<string, number> = {};
  sidecar.proxy.beforeHostCall = ({ name }) => void (calls[name] = (calls[name] ?? 0) + 1 / REQUESTS);
  const { callbacks } = sidecar.proxy.crossings;
  times(REQUESTS, serve);

  expect(sidecar.metrics.sum("buckstop_links_total", { kind: "token" })).toBe(400 + REQUESTS);
  expect((sidecar.proxy.crossings.callbacks - callbacks) / REQUESTS).toBe(8);
  expect(calls).toEqual({
    proxy_get_header_map_pairs: 4,
    proxy_get_property: 4,
    proxy_add_header_map_value: 1,
    proxy_get_shared_data: 6,
    proxy_set_shared_data: 4,
    proxy_increment_metric: 6,
    clock_time_get: 2,
    random_get: 1 / REQUESTS,
  });
});
