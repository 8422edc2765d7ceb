/** The filter's tables are bounded, and a large mesh must not outgrow its protection. */
import { expect, it } from "vitest";
import { buckstop } from "../support/cli.ts";
import { answer } from "./envoy-sidecar.ts";
import { sideBySide } from "./envoy-suite.ts";
import { atMost, attemptsPerCall, repeat, under } from "./envoy-traffic.ts";
import { times } from "./sidecar.ts";

/** More than the table of names holds. */
const services = times(2100, (index) => `service-${index}`);
const compare = sideBySide({ listeners: ["edge"], clusters: services }, ["plain", "0.2.0", "adaptive"]);

it("a gateway protects the 290th and the last of 2,100 services that have all failed, and status names its full table", async () => {
  const loads = await compare(async (sidecar, subject) => {
    sidecar.dependency = answer(503);
    const known = { plain: 0, "0.2.0": 300 }[subject as string] ?? services.length;
    await repeat(known, (index) => sidecar.send("edge", under("none", { authority: services[index] })), 8);
    const load = await repeat(2, async (last) => {
      const authority = services.at(last ? -1 : 289);
      const send = (user: number) => sidecar.send("edge", { authority, headers: { cookie: `user=${user}` } });
      return attemptsPerCall((await repeat(80, send, 4)).slice(30));
    });
    if (subject !== "adaptive") return load;
    const { stdout } = await buckstop(["status", sidecar.envoy.admin]);
    expect(stdout).toContain('the table "dependencies" was full');
    return load;
  });
  expect(loads).toEqual({ plain: [2, 2], "0.2.0": [2, 2], adaptive: [atMost(1.2), atMost(1.2)] });
});
