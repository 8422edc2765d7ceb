import { type Labels, parseValue, type Sample } from "../../metrics/exposition.ts";
import { addAlias, type CallGraph, type Endpoint, nameFrom } from "../graph.ts";
import { addressOf, nameOfHost } from "../hosts.ts";
import { fieldsOf, listOf, textOf } from "./fields.ts";
import type { JsonFormat } from "./format.ts";
import { HARMLESS } from "./skipped.ts";

export const ISTIO_METRIC = "istio_requests_total";

const LABELS = ["source", "destination"]
  .flatMap((side) => [`${side}_canonical_service`, `${side}_workload`, `${side}_workload_namespace`])
  .concat("destination_service", "request_protocol", "reporter");

/** `window` must be a Prometheus duration. */
export function istioQuery(window: string): string {
  return `sum by (${LABELS.join(", ")}) (increase(${ISTIO_METRIC}[${window}])) > 0`;
}

/** One series of a saved answer of Prometheus's query API. Of a range, the last value counts. */
export const prometheusAnswer: JsonFormat = {
  name: "prometheus",
  matches: (item) => "metric" in item && ("value" in item || "values" in item),
  read(series, sink) {
    const entries = Object.entries(fieldsOf(series.metric)).map(([key, value]) => [key, textOf(value) ?? ""]);
    const { __name__: name = ISTIO_METRIC, ...labels } = Object.fromEntries(entries) as Labels;
    const point = listOf(series.value ?? listOf(series.values).at(-1));
    if (name === ISTIO_METRIC)
      sink.sample({ name, labels, value: parseValue(textOf(point[1]) ?? "") ?? NaN });
    else sink.skip(HARMLESS.otherMetric);
  },
};

function known(value: string | undefined): string | undefined {
  return value === "unknown" ? undefined : nameFrom(value);
}

interface Workload {
  /** `name.namespace`, which is also how Istio names a service in traces. */
  service: string;
  namespace?: string;
  /** That of its Deployment, or the like. */
  name?: string;
}

function workloadOf(labels: Labels, side: "source" | "destination"): Workload | undefined {
  const name = known(labels[`${side}_workload`]);
  const service = known(labels[`${side}_canonical_service`]) ?? known(labels[`${side}_app`]) ?? name;
  const namespace = known(labels[`${side}_workload_namespace`]);
  if (service === undefined) return undefined;
  return { service: namespace ? `${service}.${namespace}` : service, namespace, name };
}

/** The proxies on either side of a waypoint take it for their peer. Only its usual names give it away. */
function isWaypoint(workload: Workload | undefined): boolean {
  return /(^|-)waypoint$/.test(workload?.name ?? "");
}

interface Flow {
  /** Undefined for a caller outside the mesh. */
  caller?: Workload;
  callee?: Workload;
  host?: string;
  isGrpc: boolean;
  waypoint: boolean;
  byReporter: Map<string | undefined, number>;
}

function endpointOf(graph: CallGraph, { service, namespace, name }: Workload): Endpoint {
  const endpoint = graph.endpoint(service);
  endpoint.service.namespace ??= namespace;
  if (name !== undefined) addAlias(endpoint.service, name);
  return endpoint;
}

/** Collects samples of istio_requests_total into edges between services. */
export class IstioTraffic {
  readonly #flows = new Map<string, Flow>();
  readonly #workloadOfHost = new Map<string | undefined, Workload>();

  /** Returns what the sample lacks, if it cannot be used. */
  add({ labels, value }: Sample): string | undefined {
    const [caller, peer] = [workloadOf(labels, "source"), workloadOf(labels, "destination")];
    const host = addressOf(known(labels.destination_service))?.host;
    const isToWaypoint = isWaypoint(peer) && labels.reporter === "source";
    const callee = isToWaypoint ? undefined : peer;
    if (callee === undefined && host === undefined) return "series that names no destination";
    if (!(value > 0 && value < Infinity)) return HARMLESS.idleSeries;
    if (callee !== undefined) this.#workloadOfHost.set(host, callee);
    // The waypoint reports the same calls, with their true caller.
    if (isWaypoint(caller) && labels.reporter === "destination") return undefined;

    const waypoint = isToWaypoint || labels.reporter === "waypoint";
    const key = JSON.stringify([caller?.service, callee?.service ?? host]);
    const flow: Flow = this.#flows.get(key) ?? {
      caller,
      callee,
      host,
      isGrpc: false,
      waypoint,
      byReporter: new Map(),
    };
    flow.isGrpc ||= labels.request_protocol === "grpc";
    flow.waypoint ||= waypoint;
    flow.byReporter.set(labels.reporter, (flow.byReporter.get(labels.reporter) ?? 0) + value);
    this.#flows.set(key, flow);
    return undefined;
  }

  addTo(graph: CallGraph): void {
    for (const { caller, callee, host, isGrpc, waypoint, byReporter } of this.#flows.values()) {
      const workload = callee ?? this.#workloadOfHost.get(host);
      const twin = this.#flows.get(JSON.stringify([caller?.service, workload?.service]));
      // A proxy in front of a waypoint knows only the host, and the waypoint reports the same calls.
      if (waypoint && !callee && twin?.waypoint) continue;
      // Both sidecars report a call. The caller's counts it once, whatever the retries.
      const calls = byReporter.get("source") ?? Math.max(...byReporter.values());
      const to = workload ? endpointOf(graph, workload) : graph.endpoint(nameOfHost(host!), undefined, true);
      if (caller === undefined) to.entries += calls;
      else
        graph.addCalls(endpointOf(graph, caller), to, calls, {
          protocol: isGrpc ? "grpc" : "http",
          host,
          waypoint,
        });
    }
  }
}
