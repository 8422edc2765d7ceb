// Brings a sidecar to the state of a busy one: many open requests, and tables full of names.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import http2 from "node:http2";
import type { AddressInfo } from "node:net";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import type { Sidecar } from "./sidecar.ts";

/** Below Envoy's limit of concurrent streams on one connection. */
const STREAMS_PER_CONNECTION = 500;
const ROOMY = { maxSessionMemory: 1000 };

/** A word for each number, since the filter folds digits away. */
function word(number: number): string {
  return `w${[...String(number)].map((digit) => "ghijklmnop"[Number(digit)]).join("")}`;
}

export class Filler {
  private readonly server = http2.createServer(ROOMY).on("stream", (stream) => {
    this.held++;
    stream.on("error", () => {});
  });
  private readonly sessions: http2.ClientHttp2Session[] = [];
  private held = 0;

  /** Starts the server that holds requests open, and returns its port. */
  async listen(): Promise<number> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return (this.server.address() as AddressInfo).port;
  }

  async holdOpen(sidecar: Sidecar, count: number): Promise<void> {
    for (let opened = 0; opened < count; opened += STREAMS_PER_CONNECTION) {
      const target = this.held + STREAMS_PER_CONNECTION;
      const session = this.connect(sidecar);
      for (let i = 0; i < STREAMS_PER_CONNECTION; i++) {
        const traceparent = `00-${randomBytes(16).toString("hex")}-00f067aa0ba902b7-01`;
        session.request({ ":path": `/hold/${i}`, traceparent }).on("error", () => {});
      }
      await waitFor("requests to be held", () => this.held >= target);
    }
  }

  /** Fails each pair of endpoint and dependency, over both workers. */
  async failEdges(sidecar: Sidecar, pairs: [endpoint: number, dependency: number][]): Promise<void> {
    for (const session of [this.connect(sidecar), this.connect(sidecar)]) {
      for (const [endpoint, dependency] of pairs) {
        const request = session.request({
          ":path": `/fail/${word(endpoint)}`,
          ":authority": word(dependency),
        });
        await once(request.resume(), "close");
      }
    }
  }

  close(): void {
    for (const session of this.sessions) session.destroy();
    this.server.close();
  }

  private connect(sidecar: Sidecar): http2.ClientHttp2Session {
    const session = http2.connect(sidecar.url, ROOMY).on("error", () => {});
    this.sessions.push(session);
    return session;
  }
}
