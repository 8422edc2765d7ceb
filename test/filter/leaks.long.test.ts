/** No user's name reaches a label, no service's name an outsider, and no header of ours an outside host. */
import { describe, expect, it } from "vitest";
import { ROLES } from "../../src/filter/envoy-filter.ts";
import { CLUSTER } from "./envoy-bootstrap.ts";
import { answer } from "./envoy-sidecar.ts";
import { everyPreset, sideBySide, WITH_RELEASE } from "./envoy-suite.ts";
import { repeat, under } from "./envoy-traffic.ts";
import { ORIGIN, RETRIED, times, UNCLAIMED } from "./sidecar.ts";

const SERVICE_ENTRY = "outbound|80||pay.example";
const ITS_SUBSET = "outbound|80|eu|pay.example";

const compare = sideBySide(
  {
    listeners: ROLES,
    unfiltered: "relay",
    managers: { relay: { use_remote_address: true } },
    clusters: [
      "payments-db",
      "PassthroughCluster",
      "AllowAnyDynamicDNSCluster",
      // Istio marks only the cluster without a subset.
      { name: SERVICE_ENTRY, metadata: { filter_metadata: { istio: { external: true } } } },
      ITS_SUBSET,
    ],
  },
  WITH_RELEASE,
);

it("behind a gateway that runs no filter, an outsider learns no service's name", async () => {
  const leaks = await compare(async (sidecar) => {
    sidecar.dependency = (request, response) =>
      (request.headers.host === "payments-db" ? answer(503) : sidecar.behind("inbound"))(request, response);
    sidecar.app = sidecar.proxy({ authority: "payments-db" });
    const { status, headers } = await sidecar.send("relay");
    expect(status).toBe(503);
    return /payments-db|cart/.test(JSON.stringify(headers));
  });
  expect(leaks).toEqual({ plain: false, "0.2.0": true, ...everyPreset(false) });
});

it("the app gets no token that it could send to a host over its own TLS", async () => {
  const baggage = await compare(async (sidecar) => {
    sidecar.app = (request, response) => response.end(request.headers.baggage);
    return (await sidecar.send("inbound")).body;
  });
  expect(baggage).toEqual({ plain: "", "0.2.0": expect.stringContaining("buckstop"), ...everyPreset("") });
});

describe("with sendToken", () => {
  const compareGateways = sideBySide({ listeners: ["edge"], config: { sendToken: true } }, WITH_RELEASE);

  it("an outsider cannot bring a token through a gateway by calling its baggage signed", async () => {
    const baggage = await compareGateways(async (sidecar) => {
      sidecar.dependency = (request, response) => response.end(request.headers.baggage);
      const headers = { baggage: "buckstop=1,user=7", signature: "baggage" };
      return (await sidecar.send("edge", { headers })).body;
    });
    expect(baggage).toEqual({
      plain: "buckstop=1,user=7",
      "0.2.0": "buckstop=1,user=7",
      ...everyPreset("user=7"),
    });
  });
});

describe.each([
  ["PassthroughCluster", false],
  ["AllowAnyDynamicDNSCluster", true],
  [SERVICE_ENTRY, true],
  [ITS_SUBSET, true],
])("a host outside the mesh, behind %s,", (cluster, leaked) => {
  const call = { authority: "pay.example", headers: { [CLUSTER]: cluster } };
  const expected = { plain: false, "0.2.0": leaked, ...everyPreset(false) };

  it("gets none of our headers", async () => {
    const leaks = await compare(async (sidecar) => {
      sidecar.app = sidecar.proxy(call);
      for (const dependency of [answer(503, UNCLAIMED.headers), answer(200), answer(503), answer(200)]) {
        sidecar.dependency = dependency;
        await sidecar.send("inbound", { headers: { [RETRIED]: "1" } });
        await sidecar.send("edge", call);
      }
      return sidecar.attempts.some(({ rawHeaders }) => rawHeaders.join().includes("buckstop"));
    });
    expect(leaks).toEqual(expected);
  });

  it("cannot name an owner", async () => {
    const believed = await compare(async (sidecar) => {
      sidecar.dependency = answer(503, { [ORIGIN]: 'owner="framed", reason=own, hops=0, layers=0' });
      const { origin } = await (await sidecar.send("edge", call)).logged();
      return String(origin).includes("framed");
    });
    expect(believed).toEqual(expected);
  });
});

it("after an outage with many users, labels hold no name or secret, and still name endpoints", async () => {
  const letters = (index: number) => [...index.toString(26)].map((digit) => 97 + parseInt(digit, 26));
  const users = times(70, (index) => `jane-${String.fromCharCode(...letters(index))}`);
  const paths = [
    ...times(10, () => ["/reset/kqzvhwmxtrplnsyd", "/api/v1/users/jane"]).flat(),
    ...users.map((user) => `/patients/${user}/results`),
  ];
  const results = await compare(async (sidecar) => {
    sidecar.dependency = answer(503);
    sidecar.app = sidecar.proxy(under("none"));
    const fail = (path: string, method = "GET") =>
      Promise.all((["inbound", "edge"] as const).map((role) => sidecar.send(role, { method, path })));
    await repeat(paths.length, (index) => fail(paths[index]!), 4);
    await fail("/checkout", "POST");
    await fail("/api/v1/orders");
    const labels = (await sidecar.envoy.metrics()).flatMap(({ labels }) => Object.values(labels));
    return {
      leaks: labels.some((label) => /jane|kqzv/.test(label)),
      names: ["POST /checkout", "GET /api/v1/orders"].every((name) => labels.includes(name)),
    };
  });
  expect(results).toMatchObject({
    "0.2.0": { leaks: true, names: false },
    ...everyPreset({ leaks: false, names: true }),
  });
});
