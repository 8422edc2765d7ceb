// Every metric, and the labels that are written into its name. A label's value is an index into a fixed list
// or a table of names, so no text from a request can make a new metric.

import { Builder, Bytes, Char, wordAt } from "../bytes";
import { MODE_NAMES, ROLE_NAMES } from "../config/config";
import { addToMetric, defineMetric, NO_METRIC, setGauge } from "../host/system";
import { KIND_NAMES } from "../policy/call";
import { OUTCOME_NAMES } from "../policy/outcome";
import { WAKE_NAMES } from "../policy/rest";
import { REASON_NAMES } from "../policy/verdict";
import { dependencyNames, endpointNames, ownerNames, ROOM_NAMES, takeFullTables } from "./names";

let metricsDefined = 0;

export class Metric {
  static readonly ConfigErrors: Metric = new Metric("config_errors_total");
  static readonly Requests: Metric = new Metric("requests_total");
  static readonly Verdicts: Metric = new Metric("verdicts_total endpoint reason mode");
  static readonly Calls: Metric = new Metric("calls_total dependency outcome");
  static readonly Attempts: Metric = new Metric("attempts_total dependency outcome");
  static readonly RetriesRemoved: Metric = new Metric("retries_removed_total dependency mechanism mode");
  static readonly AppRetries: Metric = new Metric("app_retries_total dependency");
  static readonly StopSignalsObeyed: Metric = new Metric("stop_signals_obeyed_total role mode");
  static readonly Links: Metric = new Metric("links_total kind");
  static readonly LedgerOpen: Metric = new Metric("ledger_open");
  static readonly LedgerFull: Metric = new Metric("ledger_full_total");
  static readonly EdgeSamples: Metric = new Metric("edge_samples_total endpoint dependency");
  static readonly EdgeFailures: Metric = new Metric("edge_failures_total endpoint dependency");
  static readonly EdgeScore: Metric = new Metric("edge_score_permille endpoint dependency");
  static readonly RootErrors: Metric = new Metric("root_errors_total endpoint owner hops layers mode");
  static readonly Lifts: Metric = new Metric("lifts_total dependency mode");
  static readonly Cures: Metric = new Metric("cures_total dependency kind mode");
  static readonly Vetoes: Metric = new Metric("vetoes_total mode");
  static readonly ServedBy: Metric = new Metric("served_by dependency owner");
  static readonly RequestsAtRest: Metric = new Metric("requests_at_rest_total");
  static readonly Wakes: Metric = new Metric("wakes_total kind");
  static readonly Repeats: Metric = new Metric("repeats_total dependency kind");
  static readonly Refusals: Metric = new Metric("refusals_total dependency kind mode");
  static readonly RetriedRequests: Metric = new Metric("retried_requests_total");
  static readonly RefusedRequests: Metric = new Metric("refused_requests_total mode");
  static readonly TableFull: Metric = new Metric("table_full_total kind");

  readonly index: i32 = metricsDefined++;

  /** The name, then the labels in the order that their values are passed. */
  constructor(readonly definition: string) {}
}

export const enum Mechanism {
  Veto,
  Budget,
  TimeoutGuard,
  StopSignal,
  Absorb,
  Bucket,
}
export const MECHANISM_NAMES = "veto budget timeout_guard stop_signal absorb bucket";

/** The call that a retry cured was an ordinary one, carried a lift, or would have been lost in `enforce`. */
export const enum Cure {
  Plain,
  Lifted,
  Denied,
}

const VALUE_BITS = 11;
const VALUE_MASK = (1 << VALUE_BITS) - 1;

export class Metrics {
  private ids: Map<u64, i32> = new Map<u64, i32>();
  /** Inverted, so that 0 is no key. */
  private lastKeys: StaticArray<u64> = new StaticArray<u64>(metricsDefined);
  private lastIds: StaticArray<i32> = new StaticArray<i32>(metricsDefined);

  constructor(private workload: string) {}

  /** Labels that the metric does not have are ignored. Adding 0 makes the metric appear. */
  add(metric: Metric, amount: i32, a: i32 = 0, b: i32 = 0, c: i32 = 0, d: i32 = 0, e: i32 = 0): void {
    addToMetric(this.idOf(metric, pack(a, pack(b, pack(c, pack(d, pack(e, 0)))))), amount);
  }

  countRequest(isAtRest: bool): void {
    addToMetric(this.idOf(Metric.Requests, 0), 1);
    if (isAtRest) addToMetric(this.idOf(Metric.RequestsAtRest, 0), 1);
  }

  countFullTables(): void {
    for (let tables = takeFullTables(); tables != 0; tables &= tables - 1)
      this.add(Metric.TableFull, 1, ctz(tables));
  }

  set(metric: Metric, value: u32, a: i32, b: i32): void {
    setGauge(this.idOf(metric, pack(a, pack(b, 0))), value);
  }

  /** The start of a name, to which labels and then the metric's own name are added. */
  startName(): Builder {
    return addLabel(Builder.create().text("buckstop."), "workload", Bytes.of(this.workload));
  }

  private idOf(metric: Metric, values: u64): i32 {
    const key = (pack(metric.index, 0) << (5 * VALUE_BITS)) | values;
    // A metric is mostly counted with the labels that it had last.
    if (unchecked(this.lastKeys[metric.index]) == ~key) return unchecked(this.lastIds[metric.index]);
    return this.lookUp(metric, values, key);
  }

  private lookUp(metric: Metric, values: u64, key: u64): i32 {
    const isKnown = this.ids.has(key);
    const id = isKnown ? this.ids.get(key) : this.define(metric, values);
    if (id == NO_METRIC) return id;
    if (!isKnown) this.ids.set(key, id);
    this.lastKeys[metric.index] = ~key;
    this.lastIds[metric.index] = id;
    return id;
  }

  private define(metric: Metric, values: u64): i32 {
    const definition = Bytes.of(metric.definition);
    const name = this.startName();
    for (let rest = definition.after(Char.Space); !rest.isEmpty; rest = rest.after(Char.Space)) {
      const label = rest.before(Char.Space);
      addLabel(name, label.toString(), valueOf(metric, label, (<i32>values) & VALUE_MASK));
      values >>= VALUE_BITS;
    }
    name.bytes(definition.before(Char.Space));
    return defineMetric(!definition.contains("_total"), name.finish());
  }
}

/** The form that Istio's `extraStatTags` extracts. */
export function addLabel(name: Builder, label: string, value: Bytes): Builder {
  return name.text(label).text("=.=").bytes(value).text(";.;");
}

function pack(value: i32, rest: u64): u64 {
  return (rest << VALUE_BITS) | (value & VALUE_MASK);
}

function valueOf(metric: Metric, label: Bytes, index: i32): Bytes {
  if (label.is("endpoint")) return endpointNames.nameAt(index);
  if (label.is("dependency")) return dependencyNames.nameAt(index);
  if (label.is("owner")) return ownerNames.nameAt(index);
  if (label.is("reason")) return Bytes.of(REASON_NAMES[index]);
  if (label.is("outcome")) return wordAt(OUTCOME_NAMES, index);
  if (label.is("mechanism")) return wordAt(MECHANISM_NAMES, index);
  if (label.is("kind")) return wordAt(kindsOf(metric), index);
  if (label.is("mode")) return Bytes.of(MODE_NAMES[index]);
  if (label.is("role")) return Bytes.of(ROLE_NAMES[index]);
  return Builder.create().decimal(index).finish();
}

function kindsOf(metric: Metric): string {
  if (metric == Metric.Cures) return "plain lifted denied";
  if (metric == Metric.Repeats || metric == Metric.Refusals) return KIND_NAMES;
  if (metric == Metric.TableFull) return ROOM_NAMES;
  return metric == Metric.Wakes ? WAKE_NAMES : "token trace time none";
}
