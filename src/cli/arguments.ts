import { InvalidArgumentError } from "commander";
import { parseWindow } from "../metrics/window.ts";

/** A parser for an option that takes a whole number. */
export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };
}

/** The parser of `--window`, in every command. Gives seconds. */
export function toWindow(text: string): number {
  const seconds = parseWindow(text);
  if (seconds === undefined) throw new InvalidArgumentError("Give a time such as 30s, 5m, 1h30m or 7d.");
  return seconds;
}
