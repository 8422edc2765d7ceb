// A caller that speaks just enough HTTP/1.1, so that the load costs little beside Envoy.

import type { Socket } from "node:net";

/** A status, or `broken` for a response that did not arrive whole. */
export type Ending = number | "broken";

export interface Response {
  ending: Ending;
  head: string;
}

/** Carries one request at a time, and connects again when it must. */
export class Connection {
  private socket: Socket | undefined;
  private received = "";
  private finish: (response: Response) => void = () => {};

  constructor(private readonly connect: () => Socket) {}

  send(request: string): Promise<Response> {
    (this.socket ??= this.open()).write(request, "latin1");
    this.received = "";
    return new Promise((resolve) => (this.finish = resolve));
  }

  hangUp(): void {
    this.socket?.destroy();
  }

  private open(): Socket {
    return this.connect()
      .on("data", (bytes) => this.read(bytes.toString("latin1")))
      .on("error", () => {})
      .on("close", () => {
        this.socket = undefined;
        this.finish({ ending: "broken", head: "" });
      });
  }

  private read(more: string): void {
    const text = (this.received += more);
    const bodyAt = text.indexOf("\r\n\r\n") + 4;
    if (bodyAt < 4) return;
    const head = text.slice(0, bodyAt);
    const length = /content-length: (\d+)/.exec(head)?.[1];
    const isWhole = length ? text.length >= bodyAt + Number(length) : text.endsWith("\r\n0\r\n\r\n");
    if (isWhole) this.finish({ ending: Number(head.slice(9, 12)), head });
  }
}
