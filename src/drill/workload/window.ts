import type { Window } from "../scenario/types.ts";
import type { Mark } from "../scenario/units.ts";

function reached(mark: Mark, root: number, ms: number): boolean {
  return "ms" in mark ? ms >= mark.ms : root >= mark.requests;
}

/** Whether the load's request number `root`, at `ms` into the run, is in the window. */
export function within({ from, until }: Window, root: number, ms: number): boolean {
  return (!from || reached(from, root, ms)) && !(until && reached(until, root, ms));
}
