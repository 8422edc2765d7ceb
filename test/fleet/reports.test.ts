import { describe, expect, test } from "vitest";
import { findBlame } from "../../src/fleet/blame.ts";
import { showStatus } from "../../src/fleet/show-status.ts";
import { findStatus } from "../../src/fleet/status.ts";
import { buckstop } from "../support/cli.ts";
import { calls, edge, fleetOf, info, requests, stat, verdicts } from "./stats.ts";

const removed = (mechanism: string, count: number, mode = "observe") =>
  stat("retries_removed_total", "web", { dependency: "cart", mechanism, mode }, count);

describe("status", () => {
  test("counts pods, and shows only what they run now", () => {
    const pod =
      info("web", "enforce") + info("web", "enforce", "outbound") + info("web", "off", "inbound", 0);
    expect(findStatus(fleetOf(pod, pod, pod))).toMatchObject([
      { pods: 3, modes: ["enforce"], roles: ["inbound", "outbound"], versions: ["1.0.0"], ifEnforced: null },
    ]);
  });

  test("a call that was linked by time counts once, as not linked", () => {
    const links = Object.entries({ token: 50, trace: 25, none: 25, time: 20 });
    const fleet = fleetOf(...links.map(([kind, count]) => stat("links_total", "web", { kind }, count)));
    expect(findStatus(fleet)).toMatchObject([{ linked: 0.75 }]);
  });

  test("keeps retries removed apart from those that would be, and from stop signals", () => {
    const lines = [removed("veto", 9), removed("budget", 4, "enforce"), removed("stop_signal", 100)];
    expect(findStatus(fleetOf(calls("web", "cart", "failure", 10, 30), ...lines))).toMatchObject([
      { retries: 20, retriesRemoved: 4, ifEnforced: { retriesRemoved: 9 } },
    ]);
  });
});

describe("status as text", () => {
  const shown = (...lines: string[]) => {
    const fleet = fleetOf(...lines);
    return showStatus(findStatus(fleet), {
      fleet,
      period: 60,
      warnings: [],
      withoutFilter: [],
      draining: [],
    });
  };

  test("names gateways and relays, which link no calls", () => {
    const text = shown(
      info("front", "enforce", "edge"),
      info("egress", "enforce", "relay"),
      calls("egress", "api", "failure", 4, 8),
    );
    expect(text).toMatch(/^egress +1 +relay +1\.0\.0 +enforce +0 +4 +- +4 +0 +0$/m);
    expect(text).toMatch(/^front +1 +gateway /m);
  });

  test("gives the share at rest, and then calls the successes estimates", () => {
    const awake = info("web", "enforce") + stat("requests_total", "web", {}, 400);
    expect(shown(awake)).not.toMatch(/AT REST|estimates/);
    expect(shown(awake, stat("requests_at_rest_total", "web", {}, 300))).toMatch(
      /AT REST[^]* 400 +75% [^]*estimates/,
    );
  });

  const inApp = calls("web", "cart", "failure", 30) + verdicts("web", "passed", 10) + requests("web", 10);
  const repeats = (workload: string, count: number) =>
    stat("repeats_total", workload, { dependency: "cart", kind: "likely" }, count);

  test("counts the app's retries among those of which enforcing removes some", () => {
    const text = shown(
      info("web"),
      inApp,
      repeats("web", 20),
      removed("absorb", 5),
      removed("stop_signal", 30),
    );
    expect(text).toMatch(/would have removed 5 of the 20 retries[^]*left out 15 more/);
  });

  test("says where retries are made, and which of them buckstop can hold", () => {
    const gateway =
      info("front", "enforce", "edge") + calls("front", "cart", "failure", 9, 18) + repeats("front", 6);
    const unseen =
      info("db") +
      requests("db", 40) +
      verdicts("db", "own", 40) +
      stat("retried_requests_total", "db", {}, 30);
    expect(shown(gateway, info("web"), inApp, repeats("web", 20), unseen)).toContain(
      [
        "- 9 by Envoy at front. buckstop can veto or deny these.",
        "- 20 in the app code of web. buckstop can refuse these.",
        "- 6 by the end clients of front. buckstop can refuse these. A client's new request to a URL that has just failed counts as a retry too.",
        "- 30 by callers with no filter among the sources, to db. The sidecar that they reach can refuse these.",
      ].join("\n"),
    );
    expect(shown(info("web", "enforce", "inbound", 1, "0.2.0"), inApp)).toMatch(
      /- 20 in the app code of web. Release 0.2.0 can hold these only if/,
    );
  });

  test("gives no all-clear before it has seen a retry", () => {
    const text = shown(info("web"), requests("web", 30), calls("web", "cart", "success", 30));
    expect(text).toContain("too early to judge enforcing");
    expect(text).not.toContain("lost no request");
  });

  test("says what enforcing removed", () => {
    const enforcing = [info("web", "enforce"), calls("web", "cart", "failure", 10, 11)];
    expect(shown(...enforcing, removed("bucket", 9, "enforce"))).toContain("Enforcing removed 9 retries");
    expect(shown(...enforcing)).not.toContain("Enforcing removed");
  });

  test("names each table that was full", () => {
    const full = (kind: string, count: number) => stat("table_full_total", "web", { kind }, count);
    const text = shown(info("web"), full("endpoint", 7), full("owner", 0));
    expect(text).toContain('web: the table "endpoint" was full 7 times');
    expect(text).not.toContain("owner");
  });

  test("on 0.2.0, tells a full table from calls that found no route", () => {
    const old = info("front", "enforce", "edge", 1, "0.2.0") + calls("front", "other", "failure", 9);
    const named = Array.from({ length: 256 }, (_, index) => calls("front", `s${index}`, "success", 1));
    expect(shown(old, ...named)).toContain('the table "dependencies" was full');
    expect(shown(old)).not.toContain("was full");
  });

  test("a workload whose pods have all lost the filter shows no mode", () => {
    expect(shown(verdicts("web", "own", 5, "enforce"))).toMatch(/^web +0 .* no filter /m);
  });
});

describe("the bound on requests lost, with 40 calls saved by Envoy's first retry", () => {
  const cures = (kind: string, count: number) =>
    stat("cures_total", "web", { dependency: "cart", kind, mode: "observe" }, count);
  const vetoes = (workload: string, count: number) =>
    stat("vetoes_total", workload, { mode: "observe" }, count);
  const saved = info("web") + calls("web", "cart", "recovered", 40, 80) + calls("web", "cart", "success", 60);
  const forecastOf = (workload: string, ...lines: string[]) =>
    findStatus(fleetOf(...lines)).find((row) => row.workload === workload)!.ifEnforced!;

  const claimed = info("cart") + verdicts("cart", "own", 40);
  const unclaimed = info("cart") + verdicts("cart", "passed", 40);
  const relay = info("egress", "observe", "relay") + calls("egress", "cart", "success", 1);
  const vetoedBelow =
    calls("cart", "db", "failure", 1) + info("db") + verdicts("db", "passed", 12) + vetoes("db", 12);

  test.each([
    ["the callee is not among the sources", "", 40],
    ["the callee claimed every error", claimed, 0],
    ["the callee would veto more than were saved", unclaimed + vetoes("cart", 500), 40],
    ["the callee's pods explain only 25 errors", info("cart") + verdicts("cart", "own", 25), 15],
    ["lifts spared all but 6 errors their veto", unclaimed + vetoes("cart", 6), 6],
    ["lifts spared every one", unclaimed, 0],
    ["the callee's own retries would be vetoed 12 times", unclaimed + vetoedBelow, 12],
    [
      "the callee would refuse 8",
      claimed + stat("refused_requests_total", "cart", { mode: "observe" }, 8),
      8,
    ],
    ["a relay on the way would veto 9", claimed + relay + vetoes("egress", 9), 9],
  ])("%s", (_, lines, bound) => {
    expect(forecastOf("web", saved, cures("plain", 40), lines).lostAtMost).toBe(bound);
  });

  test("3 cures would be denied, and by chance 8 more", () => {
    expect(forecastOf("web", saved, claimed, cures("plain", 37), cures("denied", 3)).lostAtMost).toBe(11);
  });

  test("callers without the filter may lose a request to each veto", () => {
    expect(forecastOf("cart", unclaimed, vetoes("cart", 30), requests("cart", 100)).lostAtMost).toBe(30);
  });

  test("stop signals could each cost a request, but not more than succeeded", () => {
    const lossWith = (signals: number) =>
      forecastOf("web", saved, cures("plain", 40), removed("stop_signal", signals)).lostInAppsAtMost;
    expect([lossWith(5), lossWith(500)]).toEqual([5, 100]);
  });
});

describe("blame", () => {
  const root = (owner: string, endpoint: string, hops: number, layers: number, mode: string, count: number) =>
    stat("root_errors_total", "gateway", { endpoint, owner, hops, layers, mode }, count);

  test("ranks owners by the errors that reach a root, and leaves out those who pass errors on", () => {
    const { owners } = findBlame(
      fleetOf(
        verdicts("web", "passed", 900) + verdicts("ads", "own", 5000) + verdicts("cart", "own", 60),
        root("cart", "GET /a", 2, 1, "enforce", 10) + root("cart", "GET /b", 3, 1, "enforce", 20),
      ),
      1,
    );
    expect(owners).toMatchObject([
      { owner: "cart", claimed: 60, rootErrors: 30, roots: [{ endpoint: "GET /b" }, { endpoint: "GET /a" }] },
      { owner: "ads", claimed: 5000, rootErrors: 0 },
    ]);
  });

  test("estimates from the layers that did not retry", () => {
    const fleet = fleetOf(root("db", "GET /", 4, 1, "enforce", 10), root("db", "GET /", 3, 3, "observe", 10));
    expect(findBlame(fleet, 1)).toMatchObject({ prevented: 10 * (16 - 2), preventable: 10 * (8 - 2) });
    expect(findBlame(fleet, 2)).toMatchObject({ prevented: 10 * (81 - 3), preventable: 10 * (27 - 3) });
  });

  test("names a failing dependency that has no sidecar", () => {
    const failing =
      calls("web", "cart.shop.svc.cluster.local", "failure", 9) + calls("cart", "db", "timeout", 9);
    expect(findBlame(fleetOf(info("cart"), failing), 1)).toMatchObject({
      seesGateway: false,
      unseenDependencies: [{ dependency: "db", failedCalls: 9, callers: ["cart"] }],
    });
  });
});

describe.concurrent("the commands", () => {
  test("status exits with 1 for an inert filter", async () => {
    const { code, stdout } = await buckstop(["status", "-"], { input: info("web", "inert", "unknown") });
    expect([code, stdout]).toEqual([1, expect.stringContaining("web: a filter is inert")]);
  });

  test("edges keeps control characters from the terminal", async () => {
    const { stdout } = await buckstop(["edges", "-"], { input: edge("web", "GET /\x1b[2J", "db", 30, 30) });
    expect(stdout).toMatch(/web +GET \/\\u001b\[2J +db +30 +1\.00 +- +fail-close/);
  });

  test("a misspelt workload is an error, not an empty answer", async () => {
    const { code, stderr } = await buckstop(["edges", "-", "--workload", "wbe"], { input: info("web") });
    expect([code, stderr]).toEqual([2, 'buckstop: No workload is named "wbe". The sources have: web\n']);
  });
});
