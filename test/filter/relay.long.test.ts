/** A relay retries like a gateway, but lets marks through in both directions. */
import { describe, expect, it } from "vitest";
import { ROLES } from "../../src/filter/envoy-filter.ts";
import { CLUSTER } from "./envoy-bootstrap.ts";
import { answer } from "./envoy-sidecar.ts";
import { optionsFor, sharedSidecar } from "./envoy-suite.ts";
import { GRPC_CALL, grpcAnswer, LIFT, repeat, under } from "./envoy-traffic.ts";
import { CLAIM, ORIGIN, RETRIED, UNCLAIMED, VETO } from "./sidecar.ts";

describe.each(["ownership", "adaptive"] as const)("under %s", (preset) => {
  const sidecar = sharedSidecar(
    optionsFor(preset, { listeners: ROLES, clusters: ["PassthroughCluster", "gateway"] }),
  );

  it("an unclaimed error is not retried, and goes up with its marks", async () => {
    sidecar.dependency = answer(503, UNCLAIMED.headers);
    const { attempts, headers } = await sidecar.send("relay");
    expect(attempts).toBe(1);
    expect(headers).toMatchObject({ [CLAIM]: "false", [VETO]: "buckstop" });
    expect(headers[ORIGIN]).toMatch(/^owner="disk", reason=passed, hops=2, layers=1/);
  });

  it.each([
    ["HTTP", answer(503, { [CLAIM]: "true" }), {}],
    ["gRPC", grpcAnswer(14), GRPC_CALL],
  ])("a claimed %s error that its own retry has settled is unclaimed", async (_, dependency, call) => {
    sidecar.dependency = dependency;
    const { attempts, headers } = await sidecar.send("relay", call);
    expect(attempts).toBe(2);
    expect(headers).toMatchObject({ [CLAIM]: "false", [VETO]: "buckstop" });
  });

  it("an error that it did not retry stays claimed", async () => {
    sidecar.dependency = answer(503);
    const { headers } = await sidecar.send("relay", under("none"));
    expect([headers[CLAIM], headers[VETO]]).toEqual(["true", undefined]);
  });

  it(`a caller's lift ${preset === "adaptive" ? "takes" : "does not take"} its veto away`, async () => {
    sidecar.dependency = answer(503);
    const { headers } = await sidecar.send("relay", { headers: { [LIFT]: "1" } });
    expect([headers[CLAIM], VETO in headers]).toEqual(["false", preset !== "adaptive"]);
  });

  it.each([
    [RETRIED, "1"],
    ["x-envoy-attempt-count", "2"],
  ])("a request with %s: %s goes down as a retry", async (name, value) => {
    await sidecar.send("relay", { headers: { [name]: value } });
    expect(sidecar.attempts[0]!.headers[RETRIED]).toBe("1");
  });

  it("no mark goes to an external host, nor the token of a caller that runs 0.1.0", async () => {
    const marks = {
      [RETRIED]: "1",
      [LIFT]: "1",
      "buckstop-enforce": "1",
      baggage: `buckstop=${"f".repeat(28)},a=1`,
    };
    await sidecar.send("relay", {
      authority: "api.example",
      headers: { ...marks, [CLUSTER]: "PassthroughCluster" },
    });
    expect(sidecar.attempts[0]!.rawHeaders.join()).not.toContain("buckstop");
    expect(sidecar.attempts[0]!.headers.baggage).toBe("a=1");
  });

  it("an outage behind it gets one layer of retries at most, and behind a gateway two", async () => {
    const loadThrough = async (middle: "relay" | "edge") => {
      sidecar.reset();
      let load = 0;
      sidecar.dependency = (request, response) => {
        if (request.headers.host === "gateway") return sidecar.behind(middle)(request, response);
        load++;
        return answer(503)(request, response);
      };
      await repeat(4, () => sidecar.send("outbound", { authority: "gateway" }));
      return load / 4;
    };
    expect([await loadThrough("relay"), await loadThrough("edge")]).toEqual([2, 4]);
  });
});
