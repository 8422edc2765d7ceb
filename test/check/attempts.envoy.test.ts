/** The attempts of a real Envoy judge the routes that `check` lists: they agree, or `check` says unknown. */
import { Agent } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import type { RouteReport } from "../../src/check/report.ts";
import { LOOPBACK, startEnvoy } from "../../src/drill/envoy/process.ts";
import { diceOf } from "../mesh/dice.ts";
import { retriesStatus } from "../mesh/support.ts";
import { send, serve } from "../support/http.ts";
import { bootstrapOf, drawTable } from "./random-envoy.ts";
import { checked } from "./samples.ts";

const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1);
const DRAWS = Number(process.env.DRAWS ?? 60);

/** Among them is one for each route of a draw that any request can reach. */
const PATHS = ["/", "/a", "/ab", "/a/b", "/c"];

const lists = (condition: string) => (route: RouteReport) => route.retryOn.includes(condition);
const ANSWERS = [
  ...[408, 409, 429, 500, 503].map((status) => ({
    protocol: "http",
    status,
    headers: {},
    isRetried: (route: RouteReport) => retriesStatus(route, status),
  })),
  { protocol: "http", status: 400, headers: { "x-again": "1" }, isRetried: lists("retriable-headers") },
  { protocol: "grpc", status: 200, headers: { "grpc-status": "13" }, isRetried: lists("internal") },
  { protocol: "grpc", status: 200, headers: { "grpc-status": "14" }, isRetried: lists("unavailable") },
  {
    protocol: "veto",
    status: 503,
    headers: { "x-envoy-ratelimited": "true" },
    isRetried: lists("envoy-ratelimited"),
  },
];
const HANG = -1;

test("check lists the routes that Envoy takes, with the attempts that it makes", async () => {
  const backend = await serve(({ headers }, response) => {
    // An idle connection that closes as Envoy takes it up would count as a reset.
    response.setHeader("connection", "close");
    const answer = ANSWERS[Number(headers["x-answer"])];
    if (answer) response.writeHead(answer.status, answer.headers).end();
    else if (headers["x-envoy-attempt-count"] !== "1") response.end();
  });
  const tables = Array.from({ length: DRAWS }, (_, index) => {
    const seed = FIRST_SEED + index;
    return { hangs: seed % 3 === 0, table: drawTable(diceOf(seed), `seed-${seed}`, seed % 3 === 0) };
  });
  const bootstrap = bootstrapOf(
    tables.map(({ table }) => table),
    backend,
  );
  const envoy = await startEnvoy(bootstrap, { workers: 1 });
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => (agent.destroy(), envoy.stop()));

  const { routes } = checked(JSON.stringify(bootstrap));
  const essence = (all: RouteReport[]) =>
    all
      .map(({ route, destinations, retries, retryOn, retriesTimeouts }) =>
        JSON.stringify([route, destinations, retries, retryOn, retriesTimeouts]),
      )
      .sort();
  expect(essence(checked(await envoy.get("/config_dump")).routes)).toEqual(essence(routes));

  const wrong: string[] = [];
  const taken = new Set<string>();
  async function probe(listener: string, host: string, path: string, index: number) {
    // Envoy picks among weighted clusters by x-pick, so each run sends the same answers through the same ones.
    const sent = { host, "x-pick": index + path.length, "x-answer": index, "x-wanted": 3 };
    const { headers } = await send(`http://${LOOPBACK}:${envoy.port(listener)}${path}`, {
      agent,
      headers: sent,
    });
    if (!headers["x-route"]) return false;
    const [name, attempts] = [`${host} ${headers["x-route"]}`, Number(headers["x-envoy-attempt-count"])];
    const isNew = !taken.has(name);
    taken.add(name);
    const route = routes.find(
      (one) => one.route === name && one.destinations.includes(String(headers["x-cluster"])),
    );
    const answer = ANSWERS[index];
    const agrees =
      route &&
      (answer
        ? attempts === (answer.isRetried(route) ? route.retries + 1 : 1) &&
          (attempts === 1 || [...route.multipliesOn, "veto"].includes(answer.protocol))
        : attempts > 1 === route.retriesTimeouts);
    if (!agrees && !route?.unknown)
      wrong.push(
        `${name}, ${headers["x-cluster"]}: ${attempts} attempts on ${JSON.stringify(answer ?? "a hang")}, but ${JSON.stringify({ ...route, place: undefined })}`,
      );
    return isNew;
  }
  const hostsOf = (hangs: boolean) =>
    tables
      .filter((one) => one.hangs === hangs)
      .flatMap(({ table }) => table.virtual_hosts.map(({ name }) => [table.name, name] as const));
  await Promise.all(
    hostsOf(false).map(async ([listener, host]) => {
      for (const path of PATHS) {
        if (!(await probe(listener, host, path, 0))) continue;
        for (let index = 1; index < ANSWERS.length; index++) await probe(listener, host, path, index);
      }
    }),
  );
  await Promise.all(
    hostsOf(true).flatMap(([listener, host]) => PATHS.map((path) => probe(listener, host, path, HANG))),
  );

  expect(wrong).toEqual([]);
  expect(routes.filter(({ route }) => !taken.has(route))).toEqual([]);
  const shareOf = (holds: (route: RouteReport) => unknown) => routes.filter(holds).length / routes.length;
  expect(shareOf(({ unknown }) => unknown)).toBeLessThan(0.1);
  expect(shareOf(({ multipliesOn }) => multipliesOn.length)).toBeGreaterThan(0.3);
  expect(shareOf(({ retriesTimeouts }) => retriesTimeouts)).toBeGreaterThan(0.02);
});
