import { Builder, Bytes, resetArena } from "../bytes";
import { OK, OUT_ADDRESS, OUT_NUMBER, OUT_SIZE, returnedBytes } from "./abi";
import * as abi from "./abi";
import { Time } from "../policy/time";
import { clock_time_get, random_get } from "./wasi_snapshot_preview1";

export const enum LogLevel {
  Debug = 1,
  Info = 2,
  Error = 4,
}

export function log(level: LogLevel, message: Bytes): void {
  const line = Builder.create().text("buckstop: ").bytes(message).finish();
  abi.proxy_log(level, line.start, line.length);
}

export function isLoggingDebug(): bool {
  return abi.proxy_get_log_level(OUT_NUMBER) == OK && load<u32>(OUT_NUMBER) <= <u32>LogLevel.Debug;
}

const PLUGIN_CONFIGURATION = 7;

export function readConfiguration(maxBytes: i32): Bytes {
  return returnedBytes(abi.proxy_get_buffer_bytes(PLUGIN_CONFIGURATION, 0, maxBytes, OUT_ADDRESS, OUT_SIZE));
}

const MONOTONIC_CLOCK = 1;
let lastReading: Time = 0;
let isReadingFresh = false;

export function beginCallback(): void {
  resetArena();
  isReadingFresh = false;
}

/** The same throughout a callback, which lasts microseconds. */
export function now(): Time {
  if (isReadingFresh) return lastReading;
  isReadingFresh = clock_time_get(MONOTONIC_CLOCK, 1000, OUT_NUMBER) == OK;
  return (lastReading = isReadingFresh ? load<u64>(OUT_NUMBER) / 1000 : lastReading);
}

const POOL_BYTES = 1024;
const pool = memory.data(POOL_BYTES, 8);
let poolUsed = POOL_BYTES;

/** An unguessable number, or 0 if the host gives none. One host call serves many requests. */
export function randomId(): u64 {
  if (poolUsed == POOL_BYTES) {
    if (random_get(pool, POOL_BYTES) != OK) return 0;
    poolUsed = 0;
  }
  poolUsed += 8;
  return load<u64>(pool + poolUsed - 8);
}

/** One that the host would not define. Updates to it are dropped. */
export const NO_METRIC = -1;

export function defineMetric(isGauge: bool, name: Bytes): i32 {
  const status = abi.proxy_define_metric(isGauge ? 1 : 0, name.start, name.length, OUT_NUMBER);
  return status == OK ? load<i32>(OUT_NUMBER) : NO_METRIC;
}

export function addToMetric(metric: i32, amount: i32): void {
  if (metric != NO_METRIC && amount != 0) abi.proxy_increment_metric(metric, amount);
}

export function setGauge(metric: i32, value: u32): void {
  if (metric != NO_METRIC) abi.proxy_record_metric(metric, value);
}
