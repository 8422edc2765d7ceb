/** All that may differ in `observe`. docs/transparency.md has the same list. */
import { isDeepStrictEqual } from "node:util";
import { CLAIM, ORIGIN, RETRIED, VETO } from "../sidecar.ts";
import type { Fields } from "../wire.ts";
import type { Sighting, Witness } from "./stage.ts";

type Value = Fields[string];

/** Judges a header's value without the filter and with it. */
type Change = (plain: Value, filtered: Value, message: Fields) => boolean;

const members = (baggage: Value) => [baggage ?? []].flat().flatMap((line) => line.split(","));
const others = (baggage: Value) => members(baggage).filter((member) => !member.startsWith("buckstop="));
const isSigned = (message: Fields) => String(message["signature-input"]).includes("baggage");

const CHANGES = {
  removed: (_, filtered) => filtered === undefined,
  "removed if ours": (plain, filtered) => plain === "buckstop" && filtered === undefined,
  "set or removed": () => true,
  "token added": (plain, filtered) => isDeepStrictEqual(others(plain), others(filtered)),
  "token removed": (plain, filtered, message) =>
    isDeepStrictEqual(others(plain), isSigned(message) ? others(filtered) : members(filtered)),
} satisfies Record<string, Change>;

export type Difference = [witness: Witness, header: string, change: keyof typeof CHANGES];

export const ALLOWED: Difference[] = [
  ["the app's request", "buckstop-caller", "removed"],
  ["the app's request", "buckstop-lift", "removed"],
  ["the app's request", "buckstop-enforce", "removed"],
  ["the callee's request", "buckstop-caller", "set or removed"],
  ["the callee's request", RETRIED, "set or removed"],
  ["the callee's request", "buckstop-lift", "set or removed"],
  ["the callee's request", "buckstop-enforce", "removed"],
  ["the app's answer", ORIGIN, "removed"],
  ["the app's answer", CLAIM, "removed"],
  ["the app's answer", VETO, "removed if ours"],
  ["the app's answer", "buckstop-absorbed", "removed"],
  ["the caller's answer", ORIGIN, "set or removed"],
  ["the caller's answer", CLAIM, "removed"],
  ["the caller's answer", VETO, "removed if ours"],
  ["the caller's answer", "buckstop-absorbed", "removed"],
];

/** Only under `sendToken: true`. */
export const OF_THE_TOKEN: Difference[] = [
  ["the app's request", "baggage", "token added"],
  ["the callee's request", "baggage", "token removed"],
];

/** Returns `filtered` with every allowed difference undone, and tells `onAllowed` of each. */
export function undoAllowed(
  plain: Sighting[],
  filtered: Sighting[],
  allowed = ALLOWED,
  onAllowed: (difference: Difference) => void = () => {},
): Sighting[] {
  return filtered.map((sighting, index) => {
    const headers = { ...sighting.headers };
    for (const difference of allowed) {
      const [witness, header, change] = difference;
      if (witness !== sighting.witness) continue;
      for (const name of [header, `${header} (trailer)`]) {
        const without = plain[index]?.headers[name];
        if (isDeepStrictEqual(without, headers[name]) || !CHANGES[change](without, headers[name], headers))
          continue;
        headers[name] = without;
        onAllowed(difference);
      }
    }
    return { ...sighting, headers };
  });
}
