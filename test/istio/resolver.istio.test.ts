/** Istio's own generator judges the resolver: for each caller and callee they agree, or the resolver says unknown. */
import { afterAll, beforeAll, expect, test } from "vitest";
import { Field } from "../../src/io/field.ts";
import { readEnvoyConfig } from "../../src/mesh/envoy/config.ts";
import { routesOf } from "../../src/mesh/envoy/routes.ts";
import { Resolver } from "../../src/mesh/resolve/resolver.ts";
import { retriesOfErrors } from "../../src/mesh/retry-policy.ts";
import { readMeshSource } from "../../src/mesh/sources.ts";
import { diceOf } from "../mesh/dice.ts";
import { BUILD_TIMEOUT_MS, startPilot } from "./pilot.ts";
import {
  BEHIND_WAYPOINT,
  DEPLOYMENTS,
  drawCluster,
  fullName,
  ISTIOD,
  PORTS,
  PROXIES,
  RUNNING,
  SERVICES,
} from "./random-cluster.ts";
import { addressOf } from "./topology.ts";

/** For a longer search: FIRST_SEED=1000 DRAWS=300 npm run test:istio -- resolver */
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 1);
const DRAWS = Number(process.env.DRAWS ?? 40);
/** Rare draws: routes that differ by port, that hide each other by headers, or that are private and of both APIs. */
const ONCE_WRONG = [64, 100, 169, 184];

let pilot: Awaited<ReturnType<typeof startPilot>>;
beforeAll(async () => {
  pilot = await startPilot(addressOf("pilot"), ["PILOT_ENABLE_AMBIENT=true"]);
}, BUILD_TIMEOUT_MS);
afterAll(() => pilot?.stop());

/** Among them is one for each route of a draw that any request can reach. */
const REQUESTS = ["/", "/a", "/ab", "/a/", "/a/b", "/a/bc", "/a/b/c", "/c"].flatMap((path) =>
  ["GET", "POST"].flatMap((method) =>
    ["a", "b"].map((user) => ({ ":path": path, ":method": method, "x-user": user })),
  ),
);

function takes({ prefix, path, pathSeparatedPrefix, safeRegex, headers = [] }: any, request: any) {
  const asked: string = request[":path"];
  const hasPath =
    asked === path ||
    (prefix !== undefined && asked.startsWith(prefix)) ||
    (pathSeparatedPrefix !== undefined && `${asked}/`.startsWith(`${pathSeparatedPrefix}/`)) ||
    (safeRegex !== undefined && new RegExp(`^(${safeRegex.regex})$`).test(asked));
  return hasPath && headers.every(({ name, stringMatch }: any) => request[name] === stringMatch.exact);
}

/** The routes that requests to these virtual hosts take. Real Envoy judges the policy that is read from each. */
function routesTaken(virtualHosts: any[]) {
  const field = new Field({ virtualHosts }, { source: "istiod", lineOf: () => undefined });
  const envoy = readEnvoyConfig(field);
  const taken = virtualHosts.flatMap(({ routes = [] }) =>
    REQUESTS.map((request) => routes.find(({ match }: any) => takes(match, request))),
  );
  return routesOf(envoy.managers, envoy).filter(({ route }) => taken.includes(route.value));
}

/** Each call that the proxy can make, and the routes that may take it. */
function callsOf({ type, name, namespace }: (typeof PROXIES)[number], { listeners, routes }: any) {
  const caller = { name, namespace };
  const leadingTo = (service: string, found: ReturnType<typeof routesTaken>) =>
    found.filter(({ clusters }) => clusters.some((cluster) => cluster.endsWith(`|${fullName(service)}`)));
  const through = (service: string, virtualHosts: any[]) => {
    const found = virtualHosts.length > 0 ? routesTaken(virtualHosts) : [];
    return leadingTo(service, found).length > 0 ? leadingTo(service, found) : found;
  };
  if (type === "router") {
    const found = routes.flatMap(({ virtualHosts }: any) => routesTaken(virtualHosts));
    return SERVICES.map((service) => ({
      call: { caller, host: service },
      taken: leadingTo(service, found),
    })).filter(({ taken }) => taken.length > 0);
  }
  return PORTS.flatMap((port) => {
    if (type === "waypoint") {
      const chain = listeners
        .flatMap(({ filterChains = [] }: any) => filterChains)
        .find((one: any) => one.name === `inbound-vip|${port}|http|${fullName(BEHIND_WAYPOINT)}`);
      const call = {
        caller: { name: "web", namespace: "front" },
        host: BEHIND_WAYPOINT,
        port,
        waypoint: true,
      };
      return {
        call,
        taken: through(BEHIND_WAYPOINT, chain.filters.at(-1).typedConfig.routeConfig.virtualHosts),
      };
    }
    const { virtualHosts = [] } = routes.find((table: any) => table.name === String(port)) ?? {};
    return SERVICES.map((service) => ({
      call: { caller, host: service, port },
      taken: through(
        service,
        virtualHosts.filter(({ domains }: any) => domains.includes(fullName(service))),
      ),
    }));
  });
}

test("the resolver agrees with Istio, or says unknown and stays below", async () => {
  const wrong: string[] = [];
  const answers: { type: string; isWhole: boolean; isKnown: boolean; from?: string }[] = [];
  for (const seed of [...Array.from({ length: DRAWS }, (_, index) => FIRST_SEED + index), ...ONCE_WRONG]) {
    const dice = diceOf(seed);
    const { meshConfig, istio, kubernetes } = drawCluster(dice);
    const texts = (objects: object[]) => objects.map((one) => JSON.stringify(one));
    const generated = await pilot.generate({
      meshConfig: JSON.stringify(meshConfig),
      istio: texts(istio),
      kubernetes: texts([...kubernetes, ...RUNNING]),
      proxies: PROXIES,
    });

    const configMap = {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "istio" },
      data: { mesh: JSON.stringify(meshConfig) },
    };
    const objects = [ISTIOD, configMap, ...istio, ...kubernetes];
    const resolverOf = (text: string, name = "input") => new Resolver([readMeshSource(text, name)]);
    // As read from a cluster, and as a Git repository has them: with no ages, and the workloads elsewhere.
    const whole = resolverOf(JSON.stringify([...objects, ...DEPLOYMENTS]));
    const partial = resolverOf(
      JSON.stringify(objects, (key, value) => (key === "creationTimestamp" ? undefined : value)),
    );

    for (const [index, proxy] of PROXIES.entries()) {
      const { listeners, routes } = generated[index];
      const printed = proxy.type === "waypoint" ? listeners : routes;
      const dumped =
        printed.length > 0 ? resolverOf(JSON.stringify(printed), `${proxy.name}.json`) : undefined;
      for (const { call, taken } of callsOf(proxy, generated[index])) {
        for (const protocol of ["http", "grpc"] as const) {
          const truth = Math.max(0, ...taken.map(({ policy }) => retriesOfErrors(policy, protocol)));
          for (const [source, resolver] of Object.entries({
            whole,
            partial,
            ...(taken.length > 0 && { dumped }),
          })) {
            const { retries = NaN, unknown = [], effective } = resolver?.resolve({ ...call, protocol }) ?? {};
            const isKnown = unknown.length === 0;
            if (isKnown ? retries !== truth : retries > truth || source === "dumped")
              wrong.push(
                `seed ${seed}, ${source}: ${JSON.stringify({ ...call, protocol })} has ${truth}, not ${retries} ${unknown[0]?.reason ?? ""}`,
              );
            if (source !== "dumped")
              answers.push({ type: proxy.type, isWhole: source === "whole", isKnown, from: effective?.from });
          }
        }
      }
    }
  }
  expect(wrong).toEqual([]);

  const unknownShare = (isWhole: boolean) => {
    const some = answers.filter((answer) => answer.isWhole === isWhole);
    return some.filter(({ isKnown }) => !isKnown).length / some.length;
  };
  expect(unknownShare(true)).toBeLessThan(0.05);
  expect(unknownShare(false)).toBeLessThan(0.2);
  for (const type of ["sidecar", "router", "waypoint"]) {
    const ofRoutes = answers.filter((one) => one.type === type && one.isKnown && one.from === "route");
    expect(ofRoutes.length, `answers from the routes of a ${type}`).toBeGreaterThan(DRAWS);
  }
}, 600_000);
