import { OK, OUT_NUMBER, proxy_define_metric, proxy_increment_metric, proxy_record_metric } from "./abi";
import { Bytes } from "../bytes/bytes";

export const enum MetricType {
  Counter = 0,
  Gauge = 1,
}

export type MetricId = i32;
/** A metric that the host would not define. Updates to it are dropped. */
export const NO_METRIC: MetricId = -1;

export function defineMetric(type: MetricType, name: Bytes): MetricId {
  return proxy_define_metric(type, name.start, name.length, OUT_NUMBER) == OK
    ? load<i32>(OUT_NUMBER)
    : NO_METRIC;
}

export function addToMetric(metric: MetricId, amount: i32): void {
  if (metric != NO_METRIC && amount != 0) proxy_increment_metric(metric, amount);
}

export function setGauge(metric: MetricId, value: u32): void {
  if (metric != NO_METRIC) proxy_record_metric(metric, value);
}
