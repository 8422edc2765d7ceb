/** A repeatable stream of numbers in [0, 1). Not for secrets. */
export function seededRandom(seed: number): () => number {
  let state = scramble(seed);
  return () => scramble((state = (state + 0x9e3779b9) | 0)) / 2 ** 32;
}

/** MurmurHash3's finalizer: each bit of the input flips about half of the output. */
function scramble(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}
