import { hash } from "../../src/drill/workload/identity.ts";
import { seededRandom } from "../../src/io/random.ts";

/** The random choices of one draw. They depend on its seed and number alone, so any draw can be replayed by itself. */
export class Dice {
  readonly #next: () => number;

  constructor(...seed: number[]) {
    this.#next = seededRandom(hash(...seed));
  }

  chance(share: number): boolean {
    return this.#next() < share;
  }

  /** Both ends included. */
  whole(least: number, most: number): number {
    return least + Math.floor(this.#next() * (most - least + 1));
  }

  /** Every order of magnitude is as likely as any other. Three significant digits. */
  magnitude(least: number, most: number): number {
    return Number((least * (most / least) ** this.#next()).toPrecision(3));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.whole(0, choices.length - 1)]!;
  }
}
