import { expect, test } from "vitest";
import { Flag } from "../../../src/host/index.ts";
import { OK, Sidecar, times } from "../sidecar.ts";

const NO_ROUTE = { status: 404, attempts: 0, flags: Flag.NR };

test("hosts that outsiders make up cost no cluster of a gateway its name, and so its budget", () => {
  const gateway = new Sidecar({}, { workers: 1, gateway: true });
  times(3000, (index) => gateway.call({}, NO_ROUTE, { ":authority": `made-up-${Math.floor(index / 10)}` }));
  const clusters = times(200, (index) => `cluster-${index}`);
  for (const cluster of clusters) gateway.call(cluster, OK);
  const named = gateway.metrics.sumBy("buckstop_calls_total", "dependency");
  expect(clusters.filter((cluster) => !(cluster in named))).toEqual([]);
});
