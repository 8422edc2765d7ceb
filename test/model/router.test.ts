import { describe, expect, test } from "vitest";
import { VirtualClock } from "../../src/drill/model/clock.ts";
import { Cluster } from "../../src/drill/model/cluster.ts";
import { type Reset, statusOf, type Upstream } from "../../src/drill/model/exchange.ts";
import { retryingRouter } from "../../src/drill/model/router.ts";
import type { PolicyFile } from "../../src/drill/scenario/format.ts";
import { clusterPolicy, routePolicy } from "../../src/drill/scenario/policy.ts";
import { Flag, toHeaderList } from "../../src/host/index.ts";

type Answer = number | Record<string, string> | Reset | "hang";

/** Makes one call to a host that gives these answers in turn, and then repeats the last. */
function call(policy: PolicyFile, answers: Answer[], headers = {}) {
  const clock = new VirtualClock();
  let attempt = 0;
  const host: Upstream = (_request, respond) => {
    const answer = answers[Math.min(attempt++, answers.length - 1)]!;
    if (answer === "hang") return () => {};
    const fields = typeof answer === "number" ? { ":status": String(answer) } : answer;
    return clock.after(1, () => respond(typeof fields === "string" ? fields : toHeaderList(fields)));
  };
  const dependency = { name: "B", protocol: "http" as const, cluster: clusterPolicy(policy), routes: [] };
  const cluster = new Cluster(dependency, [host], clock);
  const router = retryingRouter({ cluster, policy: routePolicy(policy, "http"), clock, random: () => 0.5 });
  const info = { attempts: 0, flags: 0, details: undefined };
  let status = 0;
  router(toHeaderList(headers), info, (response) => (status = statusOf(response)));
  while (clock.step());
  const flags = Object.entries(Flag).flatMap(([name, bit]) => (info.flags & bit ? [name] : []));
  return [status, info.attempts, ...flags].join(" ");
}

const TWICE = { retries: 2 };
const VETO = { ":status": "503", "x-envoy-ratelimited": "buckstop" };
const NO_RETRIES = { "x-envoy-max-retries": "0" };
const EJECT_AT_ONCE = { consecutiveErrors: 1, maxEjected: 1 };

describe("the model's router shows a filter the status, attempts and flags that Envoy's does", () => {
  test.each<[string, expected: string, PolicyFile, Answer[], object?]>([
    ["no policy", "503 1", {}, [503]],
    ["a status outside the policy", "500 1", { ...TWICE, retryOn: ["gateway-error"] }, [500]],
    ["a retry that succeeds", "200 2", TWICE, [503, 200]],
    ["retries that all fail", "503 3 URX", TWICE, [503]],
    ["a veto on the second attempt", "503 2", TWICE, [503, VETO]],
    ["a veto turned into a retry", "503 3 URX", { ...TWICE, retryOn: ["envoy-ratelimited"] }, [VETO]],
    ["retries taken away", "503 1 URX", TWICE, [503], NO_RETRIES],
    ["retries taken away, and a veto", "503 1", TWICE, [VETO], NO_RETRIES],
    ["retries taken away where there is no policy", "503 1", {}, [503], NO_RETRIES],
    ["a retry denied by the breaker", "503 1 UO", { ...TWICE, circuitBreaker: { maxRetries: 0 } }, [503]],
    ["a request refused by the breaker", "503 1 UO", { ...TWICE, circuitBreaker: { maxRequests: 0 } }, [200]],
    ["a refused connection", "503 3 UF URX", TWICE, ["connect-failure"]],
    ["a closed connection", "503 3 UC URX", TWICE, ["terminated"]],
    ["the only host ejected", "503 2 UH", { ...TWICE, outlierDetection: EJECT_AT_ONCE }, [503]],
    ["a per-try timeout and no policy", "504 1 UT", { perTryTimeout: "1s" }, ["hang"]],
    ["per-try timeouts", "504 3 UT URX", { ...TWICE, perTryTimeout: "1s" }, ["hang"]],
    ["the route's timeout in attempt 2", "504 2 UT", { ...TWICE, timeout: "1s" }, [503, "hang"]],
    ["the route's timeout in a back-off", "504 1 UT", { ...TWICE, timeout: "1s", backoff: "9s" }, [503]],
  ])("for %s", (_case, expected, policy, answers, headers) => {
    expect(call(policy, answers, headers)).toBe(expected);
  });
});
