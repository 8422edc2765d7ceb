// One continuous load on one sidecar. Its connections stay open from the warm-up to the last round, and no request
// is ever cancelled, so the filter sees only what a case means it to.

import { randomBytes } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { seededRandom } from "../../src/io/random.ts";
import { Connection } from "../connection.ts";
import type { Sidecar } from "./sidecar.ts";

const CONNECTIONS = 16;
/** 50 requests a second, well over the 20 at which a worker counts as busy. */
const TRICKLE_PAUSE_MS = 320;

export function newTraceparent(): string {
  return `00-${randomBytes(16).toString("hex")}-${randomBytes(8).toString("hex")}-01`;
}

/** All but the method, as an instrumented caller sends it. Envoy adds x-request-id. */
export function requestForOrder(id: number): string {
  return (
    `/orders/${id} HTTP/1.1\r\nhost: shop\r\nuser-agent: checkout/2.4\r\naccept: application/json\r\n` +
    `traceparent: ${newTraceparent()}\r\n\r\n`
  );
}

const REQUESTS = Array.from({ length: 8192 }, (_, id) => requestForOrder(id));

export class Load {
  private readonly connections: Connection[];
  private readonly random: () => number;
  private sent = 0;
  private wrongAnswer: string | undefined;
  private isTrickling = false;
  private trickling: Promise<unknown> = Promise.resolve();

  /** `failing` is the share of requests that fail, at random. */
  constructor(
    readonly sidecar: Sidecar,
    private readonly failing: number,
    seed: number,
  ) {
    this.connections = Array.from({ length: CONNECTIONS }, () => new Connection(() => sidecar.connect()));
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

  private onEachConnection(work: (connection: Connection) => Promise<void>): Promise<unknown> {
    return Promise.all(this.connections.map(work));
  }

  private async exchange(connection: Connection): Promise<void> {
    const [prefix, status] = this.random() < this.failing ? ["/fail", 503] : ["", 200];
    const { ending } = await connection.send(`GET ${prefix}${REQUESTS[this.sent++ % REQUESTS.length]}`);
    if (ending !== status) this.wrongAnswer ??= `A request that should end as ${status} ended as ${ending}.`;
  }
}
