import type { IncomingHttpHeaders } from "node:http";
import type { Handler, Headers, Response } from "../workload/transport.ts";

export const LOOPBACK = "127.0.0.1";

/** A way to one port. */
export interface Client {
  send: Handler;
  close(): void;
}

export function plainHeaders(incoming: IncomingHttpHeaders): Headers {
  const headers: Headers = {};
  for (const name in incoming) if (!name.startsWith(":")) headers[name] = String(incoming[name]);
  return headers;
}

/** A stream can end in several ways at once. The first of them counts, and none after the caller has left. */
export class Outcome {
  #open = true;

  constructor(private readonly respond: (response: Response) => void) {}

  settle(response: Response): void {
    if (this.abandon()) this.respond(response);
  }

  /** True if there was no outcome yet. */
  abandon(): boolean {
    const wasOpen = this.#open;
    this.#open = false;
    return wasOpen;
  }
}
