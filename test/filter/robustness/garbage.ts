/** What other vendors' plugins, or other versions of this one, may leave in shared data. */
import fc from "fast-check";
import type { ProxyHost } from "../../../src/host/index.ts";
import { anyBytes } from "./inputs.ts";

/** Every stored value starts with a tag, whose last byte is the version of the format. */
const TAG_BYTES = 4;

export function ofAnotherVersion(value: string) {
  const version = String.fromCharCode(value.charCodeAt(TAG_BYTES - 1) + 1);
  return value.slice(0, TAG_BYTES - 1) + version + value.slice(TAG_BYTES);
}

const PLAIN = {
  empty: () => "",
  noise: (_: string, noise: string) => noise,
  taggedNoise: (value: string, noise: string) => value.slice(0, TAG_BYTES) + noise,
  sameSize: (value: string, noise: string) => value.slice(0, TAG_BYTES).padEnd(value.length, noise || "\xff"),
  cutShort: (value: string, noise: string) => value.slice(0, noise.length),
  tooLong: (value: string) => value.padEnd(1_100_000, "\x01"),
  anotherVersion: ofAnotherVersion,
};

/** No reader can tell these from a true record, so they may change what the filter decides. */
const FORGERIES = {
  /** A record that is found by a hash starts with that, and with a time. */
  keyKept: (value: string, noise: string) =>
    value.slice(0, TAG_BYTES + 16).padEnd(value.length, noise || "\xff"),
  oneByteChanged: (value: string, noise: string) =>
    value.slice(0, noise.length) + noise.slice(-1) + value.slice(noise.length + 1),
};

const KINDS = { ...PLAIN, ...FORGERIES };

export interface Garbage {
  kind: keyof typeof KINDS;
  noise: string;
  /** A bit for each key in turn, set for those that are overwritten. */
  keys: number;
}

const garbageOf = (kinds: string[]) =>
  fc.record({
    kind: fc.constantFrom(...kinds),
    noise: anyBytes(130),
    keys: fc.nat(),
  }) as fc.Arbitrary<Garbage>;

export const anyGarbage = garbageOf(Object.keys(KINDS));
export const plainGarbage = garbageOf(Object.keys(PLAIN));

export function litter({ sharedData }: ProxyHost, { kind, noise, keys }: Garbage) {
  for (const [index, key] of sharedData.keys().entries()) {
    if ((keys >> (index % 31)) & 1) sharedData.set(key, KINDS[kind](sharedData.entry(key)!.value, noise));
  }
}
