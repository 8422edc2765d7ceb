import { expect, test } from "vitest";
import type { StartApp } from "../../src/drill/envoy/mesh.ts";
import { startNginx } from "./nginx.ts";
import { CHAIN, loads, meshOf } from "./support.ts";

/** A stock `proxy_pass`: HTTP/1.0, a new connection for each call, and headers copied both ways. */
const nginx: StartApp = ({ service, portOf }) => {
  const [dependency] = service.dependencies.keys();
  const location = `location / { proxy_pass http://127.0.0.1:${portOf(dependency)}; }`;
  return startNginx((port) => `server { listen 127.0.0.1:${port}; ${location} }`);
};

const without = { A: 1, B: 2, C: 4, D: 8 };
const protectedLoad = { A: 1, B: 1, C: 1, D: 2 };

test.each([
  { middle: "B", filter: false, load: without },
  { middle: "B", filter: true, load: protectedLoad },
  { middle: "C", filter: true, load: protectedLoad },
])(
  "with nginx as $middle and filter $filter, D gets $load.D times the load",
  async ({ middle, filter, load }) => {
    const mesh = await meshOf(
      {
        defaults: { retries: 1, backoff: "1ms" },
        services: CHAIN,
        faults: [{ service: "D", errors: 1 }],
        load: { requests: 50 },
        filter: filter && { preset: "ownership" },
      },
      { apps: { [middle]: nginx } },
    );

    const { overall } = await mesh.run();
    expect(loads(overall)).toEqual(load);
    expect(overall.served).toBe(0);
    expect((await mesh.run({ faults: [] })).overall.served).toBe(1);
  },
);
