/** A relay retries like a gateway, but lets marks through in both directions. */
import { describe, expect, it } from "vitest";
import { ROLES } from "../../src/filter/envoy-filter.ts";
import { CLUSTER } from "./envoy-bootstrap.ts";
import { answer } from "./envoy-sidecar.ts";
import { optionsFor, sharedSidecar } from "./envoy-suite.ts";
import { askingForVeto, GRPC_CALL, grpcAnswer, LIFT, under } from "./envoy-traffic.ts";
import { CLAIM, ORIGIN, RETRIED, UNCLAIMED, VETO } from "./sidecar.ts";
import type { Handler, Message } from "./wire.ts";

describe.each(["ownership", "adaptive"] as const)("under %s", (preset) => {
  const sidecar = sharedSidecar(
    optionsFor(preset, { listeners: ROLES, clusters: ["PassthroughCluster", "relay", "edge"] }),
  );

  it("an unclaimed error is not retried, and goes up with its marks", async () => {
    const asking = await askingForVeto(sidecar, 503);
    sidecar.dependency = answer(503, UNCLAIMED.headers);
    const { attempts, headers } = await sidecar.send("relay", { headers: asking });
    expect(attempts).toBe(1);
    expect(headers).toMatchObject({ [CLAIM]: "false", [VETO]: "buckstop" });
    expect(headers[ORIGIN]).toMatch(/^owner="disk", reason=passed, hops=2, layers=1/);
  });

  it.each<[string, Handler, Message]>([
    ["HTTP", answer(503, { [CLAIM]: "true" }), {}],
    ["gRPC", grpcAnswer(14), GRPC_CALL],
  ])("a claimed %s error that its own retry has settled is unclaimed", async (_, dependency, call) => {
    const asking = await askingForVeto(sidecar, call === GRPC_CALL ? 14 : 503);
    sidecar.dependency = dependency;
    const { attempts, headers } = await sidecar.send("relay", {
      ...call,
      headers: { ...call.headers, ...asking },
    });
    expect(attempts).toBe(2);
    expect(headers).toMatchObject({ [CLAIM]: "false", [VETO]: "buckstop" });
  });

  it("an error that it did not retry stays claimed", async () => {
    sidecar.dependency = answer(503);
    const { headers } = await sidecar.send("relay", under("none"));
    expect([headers[CLAIM], headers[VETO]]).toEqual(["true", undefined]);
  });

  it(`a caller's lift ${preset === "adaptive" ? "takes" : "does not take"} its veto away`, async () => {
    const asking = await askingForVeto(sidecar, 503);
    sidecar.dependency = answer(503);
    const { headers } = await sidecar.send("relay", { headers: { ...asking, [LIFT]: "1" } });
    expect([headers[CLAIM], VETO in headers]).toEqual(["false", preset !== "adaptive"]);
  });

  it.each([
    [RETRIED, "1"],
    ["x-envoy-attempt-count", "2"],
  ])("a request with %s: %s goes down as a retry", async (name, value) => {
    await sidecar.send("relay", { headers: { [name]: value } });
    expect(sidecar.attempts[0]!.headers[RETRIED]).toBe("1");
  });

  it("no mark goes to an external host", async () => {
    const marks = {
      [RETRIED]: "1",
      [LIFT]: "1",
      "buckstop-enforce": "1",
      "buckstop-caller": "1",
    };
    await sidecar.send("relay", {
      authority: "api.example",
      headers: { ...marks, [CLUSTER]: "PassthroughCluster" },
    });
    expect(sidecar.attempts[0]!.rawHeaders.join()).not.toContain("buckstop");
  });

  it("an outage behind it gets one layer of retries, and behind a gateway two", async () => {
    const loadThrough = async (middle: "relay" | "edge") => {
      sidecar.reset();
      let load = 0;
      sidecar.dependency = (request, response) => {
        if (request.headers.host === middle) return sidecar.behind(middle)(request, response);
        load++;
        return answer(503)(request, response);
      };
      // Under `adaptive` a caller asks for the veto once it has seen a failure retried.
      await sidecar.send("outbound", { authority: middle, path: "/?first" });
      load = 0;
      await sidecar.send("outbound", { authority: middle, path: "/?second" });
      return load;
    };
    expect([await loadThrough("relay"), await loadThrough("edge")]).toEqual([2, 4]);
  });
});
