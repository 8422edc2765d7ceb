// Every metric, and the labels that are written into its name. A label's value is an index into a fixed list
// or a table of names, so no text from a request can make a new metric.

import { Builder, Bytes } from "../bytes/bytes";
import { addToMetric, defineMetric, MetricId, MetricType, NO_METRIC, setGauge } from "../host/metrics";
import { Char } from "../bytes/text";
import { KIND_NAMES } from "../policy/call";
import { LINK_KIND_NAMES } from "../policy/link-kind";
import { OUTCOME_NAMES } from "../policy/outcome";
import { WAKE_NAMES } from "../policy/rest";
import { REASON_NAMES } from "../policy/verdict";
import { MODE_NAMES, ROLE_NAMES } from "../config/config";
import { dependencyNames, endpointNames, ownerNames, TABLE_NAMES, takeFullTables } from "./names";

export const enum Metric {
  ConfigErrors,
  Requests,
  Verdicts,
  Calls,
  Attempts,
  RetriesRemoved,
  AppRetries,
  StopSignalsObeyed,
  Links,
  LedgerOpen,
  LedgerFull,
  EdgeSamples,
  EdgeFailures,
  EdgeScore,
  RootErrors,
  Lifts,
  Cures,
  Vetoes,
  ServedBy,
  RequestsAtRest,
  Wakes,
  Repeats,
  Refusals,
  RetriedRequests,
  RefusedRequests,
  TableFull,
}

/** In the order of `Metric`: the name, then the labels in the order that their values are passed. */
const DEFINITIONS: StaticArray<string> = [
  "config_errors_total",
  "requests_total",
  "verdicts_total endpoint reason mode",
  "calls_total dependency outcome",
  "attempts_total dependency outcome",
  "retries_removed_total dependency mechanism mode",
  "app_retries_total dependency",
  "stop_signals_obeyed_total role mode",
  "links_total kind",
  "ledger_open",
  "ledger_full_total",
  "edge_samples_total endpoint dependency",
  "edge_failures_total endpoint dependency",
  "edge_score_permille endpoint dependency",
  "root_errors_total endpoint owner hops layers mode",
  "lifts_total dependency mode",
  "cures_total dependency kind mode",
  "vetoes_total mode",
  "served_by dependency owner",
  "requests_at_rest_total",
  "wakes_total kind",
  "repeats_total dependency kind",
  "refusals_total dependency kind mode",
  "retried_requests_total",
  "refused_requests_total mode",
  "table_full_total kind",
];

export const enum Mechanism {
  Veto,
  Budget,
  TimeoutGuard,
  StopSignal,
  Absorb,
  Bucket,
}

export const MECHANISM_NAMES: StaticArray<string> = [
  "veto",
  "budget",
  "timeout_guard",
  "stop_signal",
  "absorb",
  "bucket",
];

/** The call that a retry cured was an ordinary one, carried a lift, or would have been denied its retries. */
export const enum Cure {
  Plain,
  Lifted,
  Denied,
}

const CURE_NAMES: StaticArray<string> = ["plain", "lifted", "denied"];

const VALUE_BITS = 11;
const VALUE_MASK = (1 << VALUE_BITS) - 1;

export class Metrics {
  private ids: Map<u64, i32> = new Map<u64, i32>();
  /** Inverted, so that 0 is no key. */
  private lastKeys: StaticArray<u64> = new StaticArray<u64>(DEFINITIONS.length);
  private lastIds: StaticArray<MetricId> = new StaticArray<MetricId>(DEFINITIONS.length);

  constructor(private workload: string) {}

  /** Adding 0 makes the metric appear. */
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

  private idOf(metric: Metric, values: u64): MetricId {
    const key = (pack(metric, 0) << (5 * VALUE_BITS)) | values;
    // A metric is mostly counted with the labels that it had last.
    if (unchecked(this.lastKeys[metric]) == ~key) return unchecked(this.lastIds[metric]);
    return this.lookUp(metric, values, key);
  }

  private lookUp(metric: Metric, values: u64, key: u64): MetricId {
    const isKnown = this.ids.has(key);
    const id = isKnown ? this.ids.get(key) : this.define(metric, values);
    if (id == NO_METRIC) return id;
    if (!isKnown) this.ids.set(key, id);
    this.lastKeys[metric] = ~key;
    this.lastIds[metric] = id;
    return id;
  }

  private define(metric: Metric, values: u64): MetricId {
    const definition = Bytes.of(DEFINITIONS[metric]);
    const name = this.startName();
    for (let rest = definition.after(Char.Space); !rest.isEmpty; rest = rest.after(Char.Space)) {
      const label = rest.before(Char.Space);
      addValue(name.bytes(label), valueOf(metric, label, (<i32>values) & VALUE_MASK));
      values >>= VALUE_BITS;
    }
    name.bytes(definition.before(Char.Space));
    const isGauge = metric == Metric.LedgerOpen || metric == Metric.EdgeScore || metric == Metric.ServedBy;
    return defineMetric(isGauge ? MetricType.Gauge : MetricType.Counter, name.finish());
  }
}

/** The form that Istio's `extraStatTags` extracts. */
export function addLabel(name: Builder, label: string, value: Bytes): Builder {
  return addValue(name.text(label), value);
}

function addValue(name: Builder, value: Bytes): Builder {
  return name.text("=.=").bytes(value).byte(Char.Semicolon).byte(Char.Dot).byte(Char.Semicolon);
}

function pack(value: i32, rest: u64): u64 {
  return (rest << VALUE_BITS) | (value & VALUE_MASK);
}

function valueOf(metric: Metric, label: Bytes, index: i32): Bytes {
  if (label.is("endpoint")) return endpointNames.nameAt(index);
  if (label.is("dependency")) return dependencyNames.nameAt(index);
  if (label.is("owner")) return ownerNames.nameAt(index);
  if (label.is("reason")) return Bytes.of(REASON_NAMES[index]);
  if (label.is("outcome")) return Bytes.of(OUTCOME_NAMES[index]);
  if (label.is("mechanism")) return Bytes.of(MECHANISM_NAMES[index]);
  if (label.is("kind")) return Bytes.of(kindsOf(metric)[index]);
  if (label.is("mode")) return Bytes.of(MODE_NAMES[index]);
  if (label.is("role")) return Bytes.of(ROLE_NAMES[index]);
  return Builder.create().decimal(index).finish();
}

function kindsOf(metric: Metric): StaticArray<string> {
  if (metric == Metric.Cures) return CURE_NAMES;
  if (metric == Metric.Repeats || metric == Metric.Refusals) return KIND_NAMES;
  if (metric == Metric.TableFull) return TABLE_NAMES;
  return metric == Metric.Wakes ? WAKE_NAMES : LINK_KIND_NAMES;
}
