import type { WriteStream } from "node:tty";
import { forTerminal } from "../io/escape.ts";

const BAR_WIDTH = 20;

/** One line on a terminal that is written over. A pipe or a file gets nothing. */
export class Progress {
  #shown = "";

  constructor(
    private readonly stream: WriteStream,
    private readonly variants: string[],
  ) {}

  readonly show = (variant: string, share: number): void => {
    if (!this.stream.isTTY) return;
    const percent = Math.min(100, Math.floor(share * 100));
    const bar = "#".repeat(Math.floor((percent * BAR_WIDTH) / 100)).padEnd(BAR_WIDTH, ".");
    const state = share === 0 ? "starting" : `[${bar}] ${percent}%`;
    this.#write(
      `${this.variants.indexOf(variant) + 1}/${this.variants.length} ${forTerminal(variant)}: ${state}`,
    );
  };

  clear(): void {
    this.#write("");
  }

  #write(line: string): void {
    if (line === this.#shown) return;
    this.#shown = line;
    this.stream.cursorTo(0);
    this.stream.write(line.slice(0, (this.stream.columns || 80) - 1));
    this.stream.clearLine(1);
  }
}
