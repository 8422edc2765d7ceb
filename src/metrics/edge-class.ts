/** Uber's thresholds for P. */
const FAIL_CLOSE_FROM = 0.8;
const FAIL_OPEN_UP_TO = 0.2;

export type EdgeClass = "fail-close" | "fail-open" | "unknown";

export function classOf(p: number): EdgeClass {
  if (p >= FAIL_CLOSE_FROM) return "fail-close";
  return p <= FAIL_OPEN_UP_TO ? "fail-open" : "unknown";
}
