import { seededRandom } from "../../src/io/random.ts";

export function diceOf(seed: number) {
  const random = seededRandom(seed);
  const pick = <T>(...options: T[]) => options[Math.floor(random() * options.length)]!;
  const chance = (share: number) => random() < share;
  return {
    pick,
    chance,
    maybe: <T>(share: number, draw: () => T) => (chance(share) ? draw() : undefined),
    /** From `least` to `most` draws. */
    several: <T>(least: number, most: number, draw: (index: number) => T) =>
      Array.from({ length: least + Math.floor(random() * (most - least + 1)) }, (_, index) => draw(index)),
  };
}

export type Dice = ReturnType<typeof diceOf>;
