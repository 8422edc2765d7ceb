import { expect, test } from "vitest";
import { formatWindow, parseWindow } from "../../src/metrics/window.ts";

test.each([
  ["90s", 90, "90s"],
  ["1h30m", 5400, "90m"],
  ["30m1h", 5400, "90m"],
  ["2w", 1_209_600, "14d"],
  ["1y", 31_536_000, "365d"],
  ["1s500ms", 1.5, "1500ms"],
])("the window %s is %d seconds, written %s", (text, seconds, written) => {
  expect(parseWindow(text)).toBe(seconds);
  expect(formatWindow(seconds)).toBe(written);
});

test.each(["5", "0s", "", "1.5h", "1h]) or vector(1", `${"9".repeat(30)}d`])("%j is no window", (text) => {
  expect(parseWindow(text)).toBeUndefined();
});
