// One continuous load on one sidecar. Its connections stay open from the warm-up to the last round, and no request
// is ever cancelled, so the filter sees only what a case means it to.

import { setTimeout } from "node:timers/promises";
import { seededRandom } from "../../src/io/random.ts";
import type { Sidecar } from "./sidecar.ts";
import { type Caller, PLAIN, TRAFFIC, type TrafficName } from "./traffic.ts";

const CONNECTIONS = 16;
/** 50 requests a second, well over the 20 at which a worker counts as busy. */
const TRICKLE_PAUSE_MS = 320;

export class Load {
  private readonly connections: Caller[];
  private readonly failing: number;
  private readonly random: () => number;
  private sent = 0;
  private wrongAnswer: string | undefined;
  private isTrickling = false;
  private trickling: Promise<unknown> = Promise.resolve();

  /** `failing` is the share of requests that fail, at random. */
  constructor(
    readonly sidecar: Sidecar,
    { failing, traffic }: { failing: number; traffic?: TrafficName },
    seed: number,
  ) {
    const { call } = traffic ? TRAFFIC[traffic] : PLAIN;
    this.connections = Array.from({ length: CONNECTIONS }, () => call(() => sidecar.connect()));
    this.failing = failing;
    this.random = seededRandom(seed);
  }

  /** Keeps the sidecar just busy, at little cost, until `pause`. */
  trickle(): void {
    this.isTrickling = true;
    this.trickling = this.onEachConnection(async (connection) => {
      while (this.isTrickling) await Promise.all([this.exchange(connection), setTimeout(TRICKLE_PAUSE_MS)]);
    });
  }

  async pause(): Promise<void> {
    this.isTrickling = false;
    await this.trickling;
  }

  /** Sends as fast as the sidecar answers, and returns how many requests that was. */
  async saturate(isOver: () => boolean): Promise<number> {
    const before = this.sent;
    await this.onEachConnection(async (connection) => {
      while (!isOver()) await this.exchange(connection);
    });
    if (this.wrongAnswer) throw new Error(this.wrongAnswer);
    return this.sent - before;
  }

  /** Microseconds for one request. */
  async time(): Promise<number> {
    const start = performance.now();
    await this.exchange(this.connections[0]!);
    if (this.wrongAnswer) throw new Error(this.wrongAnswer);
    return (performance.now() - start) * 1000;
  }

  hangUp(): void {
    for (const connection of this.connections) connection.hangUp();
  }

  private onEachConnection(work: (connection: Caller) => Promise<void>): Promise<unknown> {
    return Promise.all(this.connections.map(work));
  }

  private async exchange(connection: Caller): Promise<void> {
    const shouldFail = this.random() < this.failing;
    const ending = await connection.send(this.sent++, shouldFail);
    const expected = shouldFail ? "failed" : "served";
    if (ending !== expected)
      this.wrongAnswer ??= `A request that should end as ${expected} ended as ${ending}.`;
  }
}
