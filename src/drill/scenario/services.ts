import { resolve as resolvePath } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { CallFile, CallsFile, PolicyFile, ServiceFile, VariantFile } from "./format.ts";
import {
  appPolicy,
  clusterPolicy,
  concurrencyLimits,
  optionalMs,
  resolveWindow,
  routePolicy,
} from "./policy.ts";
import { lookUp, reject, type Path } from "./problem.ts";
import type { Call, Service, Sidecar, Target } from "./types.ts";
import { toFraction, toMs } from "./units.ts";

/** The endpoint of a service that names none. */
const MAIN = "main";

/** The endpoints of every service, by name. */
export type Targets = Map<string, Map<string, Target>>;

export function findTarget(targets: Targets, text: string, path: Path): Target {
  const [service = "", endpoint] = text.split("/");
  const endpoints = lookUp(targets, service, "service", path);
  if (endpoint === undefined) return endpoints.values().next().value!;
  return lookUp(endpoints, endpoint, `endpoint of ${service}`, path);
}

function endpointsOf(service: ServiceFile): NonNullable<ServiceFile["endpoints"]> {
  return service.endpoints ?? { [MAIN]: { calls: service.calls } };
}

export function listTargets({ services = {}, defaults }: VariantFile): Targets {
  const targets: Targets = new Map();
  let id = 0;
  for (const [name, service] of Object.entries(services)) {
    if (service.calls && service.endpoints) reject(["services", name, "calls"], `cannot go with "endpoints"`);
    const protocol = service.protocol ?? defaults?.protocol ?? "http";
    const keyed = protocol === "http" && (service.urls ?? defaults?.urls) !== "fixed";
    const endpoints = new Map<string, Target>();
    const taken = new Set<string>();
    for (const [endpoint, { method = "GET", path = `/${endpoint}` }] of Object.entries(
      endpointsOf(service),
    )) {
      const address =
        protocol === "grpc" ? { method: "POST", path: `/drill.${name}/${endpoint}` } : { method, path };
      const line = `${address.method} ${address.path}`;
      if (taken.has(line))
        reject(["services", name, "endpoints", endpoint], `another endpoint is also ${line}`);
      taken.add(line);
      endpoints.set(endpoint, { id: id++, service: name, endpoint, protocol, keyed, ...address });
    }
    if (endpoints.size === 0) reject(["services", name, "endpoints"], "must not be empty");
    targets.set(name, endpoints);
  }
  if (targets.size === 0) reject(["services"], "must not be empty");
  return targets;
}

/**
 * A drill is there to show the filter at work, so the mode is `enforce` unless the scenario says otherwise. The preset
 * is written out, because a `module` of another release may have another default.
 */
export function resolveFilter(name: string, ...layers: VariantFile["filter"][]): Sidecar["filter"] {
  if (layers.includes(false)) return undefined;
  const configs = layers.filter((layer) => typeof layer === "object");
  return configs.reduce((all, config) => ({ ...all, ...config }), {
    mode: "enforce",
    preset: "adaptive",
    service: name,
  });
}

/** Gives the sidecar a way to the target under this policy, and returns the index of the route. */
export function addRoute(sidecar: Sidecar, to: Target, policy: PolicyFile, path: Path): number {
  const cluster = clusterPolicy(policy);
  const { service: name, protocol } = to;
  const dependency = sidecar.dependencies.get(name) ?? { name, protocol, cluster, routes: [] };
  sidecar.dependencies.set(name, dependency);
  if (!isDeepStrictEqual(dependency.cluster, cluster)) {
    reject(
      path,
      `circuitBreaker, outlierDetection, envoyBudget and admissionControl must be the same on every call from ${sidecar.name} ` +
        `to ${name}, because Envoy keeps them for each dependency`,
    );
  }
  const route = routePolicy(policy, protocol);
  const known = dependency.routes.findIndex((other) => isDeepStrictEqual(other, route));
  return known >= 0 ? known : dependency.routes.push(route) - 1;
}

/** As for the gateway, `defaults` do not reach a relay. */
function resolveRelay(service: string, file: VariantFile, targets: Targets): Sidecar | undefined {
  const written = file.services![service]!.relay;
  if (!written) return undefined;
  const [name, path] = [`${service}-relay`, ["services", service, "relay"]];
  if (targets.has(name)) reject(["services", name], `the relay of ${service} has this name`);
  const relay: Sidecar = {
    name,
    role: written.role ?? "relay",
    replicas: written.replicas ?? 1,
    filter: resolveFilter(name, file.filter, written.filter),
    dependencies: new Map(),
  };
  addRoute(relay, findTarget(targets, service, path), written, path);
  return relay;
}

/** `folder` is where the paths in the file start. */
export function resolveServices(file: VariantFile, targets: Targets, folder: string): Map<string, Service> {
  let callId = 0;

  function resolveService(name: string, written: ServiceFile): Service {
    const settings = { ...file.defaults, ...written };
    const sidecar: Sidecar = {
      name,
      replicas: settings.replicas ?? 1,
      module: settings.module ? resolvePath(folder, settings.module) : undefined,
      filter: resolveFilter(name, file.filter, written.filter),
      dependencies: new Map(),
    };

    function resolveCall(given: CallFile, path: Path, failFast = false): Call {
      const call = typeof given === "string" ? { to: given } : given;
      const to = findTarget(targets, call.to, typeof given === "string" ? path : [...path, "to"]);
      const policy = { ...settings, ...call };
      const optional = call.optional === true ? {} : call.optional;
      return {
        id: callId++,
        to,
        route: addRoute(sidecar, to, policy, path),
        optional: optional ? resolveWindow(optional, [...path, "optional"]) : undefined,
        detached: call.detached ?? false,
        failFast,
        share: toFraction(call.share ?? 1),
        app: appPolicy(policy),
      };
    }

    const resolveSteps = (calls: CallsFile | undefined, ...place: Path): Call[][] =>
      (calls ?? []).map((step, index) => {
        const path = ["services", name, ...place, "calls", index];
        return typeof step === "object" && "parallel" in step
          ? step.parallel.map((call, branch) =>
              resolveCall(call, [...path, "parallel", branch], step.failFast),
            )
          : [resolveCall(step, path)];
      });

    if (written.queue !== undefined && settings.workers === undefined) {
      reject(["services", name, "queue"], `needs "workers": without a limit on them no request waits`);
    }
    if (written.refusal && settings.queue === undefined) {
      reject(["services", name, "refusal"], `needs "queue": without a limit on it no request is refused`);
    }
    const protocol = settings.protocol ?? "http";
    return {
      ...sidecar,
      protocol,
      relay: resolveRelay(name, file, targets),
      inbound: routePolicy(
        { ...settings.inboundRetries, timeout: false, avoidPreviousHost: false },
        protocol,
      ),
      adaptiveConcurrency: concurrencyLimits(settings.adaptiveConcurrency),
      forwards: settings.forwards === "none" ? [] : (settings.forwards ?? ["baggage", "trace"]),
      cancels: settings.cancels ?? false,
      workers: settings.workers ?? Infinity,
      queue: settings.queue ?? Infinity,
      refusal: {
        status: settings.refusal?.status ?? 503,
        costMs: toMs(settings.refusal?.cost ?? "0ms"),
        retryAfterMs: optionalMs(settings.refusal?.retryAfter),
      },
      endpoints: Object.entries(endpointsOf(written)).map(([endpoint, { calls, latency }]) => ({
        ...targets.get(name)!.get(endpoint)!,
        latencyMs: toMs(latency ?? settings.latency ?? "0ms"),
        steps: resolveSteps(calls, ...(written.endpoints ? ["endpoints", endpoint] : [])),
      })),
      jobs: (written.jobs ?? []).map(({ every, calls }, index) => ({
        everyMs: toMs(every),
        steps: resolveSteps(calls, "jobs", index),
      })),
    };
  }

  return new Map(
    Object.entries(file.services ?? {}).map(([name, written]) => [name, resolveService(name, written)]),
  );
}
