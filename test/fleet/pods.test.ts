import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findBlame } from "../../src/fleet/blame.ts";
import { Directory } from "../../src/fleet/directory.ts";
import { readPods } from "../../src/fleet/read-pods.ts";
import { readFleet } from "../../src/fleet/read.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";
import { calls, fleetOf, info, rootErrors, serve, stat, verdicts } from "./stats.ts";

function read(...lines: string[]) {
  const path = join(scratchFolder(), "stats.txt");
  writeFileSync(path, lines.join(""));
  return readPods([path]);
}

describe("a pod whose sidecar runs no filter", () => {
  const bare = "cluster_manager.active_clusters: 9\nserver.live: 1\n";
  const filtered = bare + info("cart");

  test("is shown by status, with the way to make it retry", async () => {
    const input = `# pod/cart-a\n${filtered}# pod/cart-b\n${bare}`;
    const { code, stdout, stderr } = await buckstop(["status", "-"], { input });
    expect([code, stderr]).toEqual([1, expect.stringContaining("pod/cart-b")]);
    expect(stdout).toMatch(/^cart +1 [^]*^pod\/cart-b +1 .* no filter [^]*kubectl annotate/m);
  });

  test.each([
    ["plain", filtered, bare],
    ["Prometheus", 'envoy_server_live{} 1\nbuckstop_info{workload="cart"} 1\n', "envoy_server_live{} 1\n"],
  ])("is counted in %s stats that name no pods", async (_, good, bad) => {
    expect((await read(good, good)).warnings).toEqual([]);
    expect((await read(bad, good, bad)).withoutFilter).toEqual([
      expect.stringMatching(/^pod 1 of 3 in /),
      expect.stringMatching(/^pod 3 of 3 in /),
    ]);
  });

  test("is told from one that gave no stats, in JSON too", async () => {
    const json = (...names: string[]) => JSON.stringify({ stats: names.map((name) => ({ name, value: 1 })) });
    const { fleet, warnings, withoutFilter } = await read(
      `# pod/a\r\n${json("server.live", info("cart").slice(0, -4))}\r\n# pod/b\r\n# pod/c\r\n${json("server.live")}`,
    );
    expect([fleet.info.total, withoutFilter]).toEqual([1, ["pod/c"]]);
    expect(warnings).toContainEqual(expect.stringContaining("pod/b: no stats"));
  });

  test("is explained when it is the only one", async () => {
    await expect(read("# pod/cart-b\n", bare)).rejects.toThrow(
      /pod\/cart-b: .* no filter[^]*kubectl annotate/,
    );
  });
});

describe("a Service whose workload has another name", () => {
  const SERVICE = "eu-ledger.bank.svc.cluster.local";
  const stats = [
    info("ledger") + calls("ledger", "vault", "timeout", 30),
    calls("gateway", SERVICE, "timeout", 30) + rootErrors("eu-ledger", 1, 0, 30),
  ];
  const labels = `destination_service="${SERVICE}",destination_canonical_service="ledger"`;

  test("is a dead end until something joins the two, and the report names the option", async () => {
    expect(findBlame(fleetOf(...stats))).toMatchObject({
      conclusion: { owner: "eu-ledger" },
      blindSpots: [{ kind: "no-filter", service: "eu-ledger" }, { service: "vault" }],
    });
  });

  test.each([
    ["the filter's gauge", stat("served_by", "ledger", { dependency: SERVICE, owner: "ledger" }, 1)],
    ["Istio's counter", `istio_requests_total{reporter="destination",${labels},response_code="200"} 5\n`],
    [
      "Istio's counter in plain stats",
      "istiocustom.istio_requests_total.reporter.destination.source_workload.gateway.destination_workload.ledger-v3" +
        `.destination_service.${SERVICE}.destination_canonical_service.ledger.response_code.200: 5\n`,
    ],
  ])("is joined by %s", async (_, line) => {
    const { conclusion, unseenDependencies } = findBlame((await read(...stats, line)).fleet);
    expect(conclusion).toMatchObject({ owner: "vault", rootErrors: 30 });
    expect(unseenDependencies).toMatchObject([{ dependency: "vault" }]);
  });

  test("is joined by Istio's counter in Prometheus", async () => {
    const prometheus = await serve((_, __, form) => {
      const answers: [RegExp, object][] = [
        [/^sum by.*buckstop_info\{\}/, { workload: "ledger" }],
        [/buckstop_calls_total/, { workload: "gateway", dependency: SERVICE, outcome: "failure" }],
        [
          /istio_requests_total.*eu-ledger/,
          { destination_service: SERVICE, destination_canonical_service: "ledger" },
        ],
      ];
      const result = answers.flatMap(([query, metric]) =>
        query.test(form.get("query")!) ? { metric, value: [1, "1"] } : [],
      );
      return JSON.stringify({ status: "success", data: { resultType: "vector", result } });
    });
    const { fleet } = await readFleet(
      [],
      { prometheus },
      { metrics: ["calls"], prometheusSeconds: 60 },
      () => {},
    );
    expect(new Directory(fleet).serviceOf(SERVICE)).toBe("ledger");
  });

  test("is joined by --service", async () => {
    const args = ["blame", "-", "--service", "eu-ledger=ledger"];
    expect((await buckstop(args, { input: stats.join("") })).stdout).toMatch(
      /^vault is not answering in time/,
    );
  });

  test("with a canary behind it, is the workload that has the errors", () => {
    const behind = (owner: string) =>
      info(owner) + stat("served_by", owner, { dependency: SERVICE, owner }, 1);
    const fleet = fleetOf(behind("canary"), behind("stable"), verdicts("canary", "own", 9));
    expect(new Directory(fleet).serviceOf(SERVICE)).toBe("canary");
  });
});
