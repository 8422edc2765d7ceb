import { type Labels, parseValue, type Sample } from "../../metrics/exposition.ts";
import { type CallGraph, nameFrom } from "../graph.ts";
import { hostOf, namesOfHost } from "../hosts.ts";
import { fieldsOf, listOf, textOf } from "./fields.ts";
import type { JsonFormat } from "./format.ts";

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
    else sink.skip(`series of another metric than ${ISTIO_METRIC}`);
  },
};

function known(value: string | undefined): string | undefined {
  return value === "unknown" ? undefined : nameFrom(value);
}

/** `name.namespace`, which is also how Istio names a service in traces. */
function workload(labels: Labels, side: "source" | "destination"): string | undefined {
  const name =
    known(labels[`${side}_canonical_service`]) ??
    known(labels[`${side}_app`]) ??
    known(labels[`${side}_workload`]);
  const namespace = known(labels[`${side}_workload_namespace`]);
  return name && namespace ? `${name}.${namespace}` : name;
}

interface Flow {
  /** Undefined for a caller outside the mesh. */
  caller?: string;
  callee?: string;
  host?: string;
  isGrpc: boolean;
  byReporter: Map<string | undefined, number>;
}

/** Collects samples of istio_requests_total into edges between services. */
export class IstioTraffic {
  readonly #flows = new Map<string, Flow>();
  readonly #workloadOfHost = new Map<string | undefined, string>();

  /** Returns what the sample lacks, if it cannot be used. */
  add({ labels, value }: Sample): string | undefined {
    const [caller, callee] = [workload(labels, "source"), workload(labels, "destination")];
    const host = hostOf(known(labels.destination_service));
    if (callee === undefined && host === undefined) return "series that names no destination";
    if (!(value > 0 && value < Infinity)) return "series without traffic";
    if (callee !== undefined) this.#workloadOfHost.set(host, callee);

    const key = JSON.stringify([caller, callee ?? host]);
    const flow: Flow = this.#flows.get(key) ?? { caller, callee, host, isGrpc: false, byReporter: new Map() };
    flow.isGrpc ||= labels.request_protocol === "grpc";
    flow.byReporter.set(labels.reporter, (flow.byReporter.get(labels.reporter) ?? 0) + value);
    this.#flows.set(key, flow);
    return undefined;
  }

  addTo(graph: CallGraph): void {
    for (const { caller, callee, host, isGrpc, byReporter } of this.#flows.values()) {
      // Both sidecars report a call. The caller's counts it once, whatever the retries.
      const calls = byReporter.get("source") ?? Math.max(...byReporter.values());
      const name = callee ?? this.#workloadOfHost.get(host);
      const to = graph.endpoint(name ?? namesOfHost(host!)[1] ?? host!, undefined, name === undefined);
      if (caller === undefined) to.entries += calls;
      else graph.addCalls(graph.endpoint(caller), to, calls, { protocol: isGrpc ? "grpc" : "http", host });
    }
  }
}
