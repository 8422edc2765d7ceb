// Brings a sidecar to the state of a busy one: many open requests, and tables full of names.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import http2 from "node:http2";
import type { AddressInfo } from "node:net";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { newTraceparent } from "./traffic.ts";
import { FILL_NAMES, type Sidecar } from "./sidecar.ts";

/** Below Envoy's limit of concurrent streams on one connection. */
const STREAMS_PER_CONNECTION = 500;
const ROOMY = { maxSessionMemory: 1000 };
/** Three times the entries that the ledger remembers, so that every bucket gets its fill. */
const RETRIES_TO_FILL = 49_152;
const BATCH = 64;
const REPLACED_AT_ONCE = 8;

function traceId(): string {
  return randomBytes(16).toString("hex");
}

function sendHeld(session: http2.ClientHttp2Session, number: number): void {
  const request = session.request({ ":path": `/hold/${number}`, traceparent: newTraceparent() });
  request.on("error", () => {}).resume();
}

export class Filler {
  private readonly server = http2.createServer(ROOMY).on("stream", (stream) => {
    this.held.push(stream);
    stream.on("error", () => {});
  });
  private readonly sessions: http2.ClientHttp2Session[] = [];
  private readonly held: http2.ServerHttp2Stream[] = [];

  /** Starts the server that holds requests open, and returns its port. */
  async listen(): Promise<number> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return (this.server.address() as AddressInfo).port;
  }

  async holdOpen(sidecar: Sidecar, count: number): Promise<http2.ServerHttp2Stream[]> {
    const first = this.held.length;
    for (let opened = 0; opened < count; opened += STREAMS_PER_CONNECTION) {
      const target = this.held.length + STREAMS_PER_CONNECTION;
      const session = this.connect(sidecar);
      for (let i = 0; i < STREAMS_PER_CONNECTION; i++) sendHeld(session, i);
      await waitFor("requests to be held", () => this.held.length >= target);
    }
    return this.held.slice(first);
  }

  /** Answers held requests a few at a time, and opens another for each. */
  async replace(sidecar: Sidecar, streams: http2.ServerHttp2Stream[]): Promise<void> {
    const sessions = [this.connect(sidecar), this.connect(sidecar)];
    const first = this.held.length;
    for (const [i, stream] of streams.entries()) {
      stream.respond({ ":status": 200 }, { endStream: true });
      sendHeld(sessions[i % 2]!, i);
      while (this.held.length + REPLACED_AT_ONCE <= first + i) await once(this.server, "stream");
    }
    await waitFor("requests to be held", () => this.held.length >= first + streams.length);
  }

  /** Fails each pair of endpoint and dependency, over both workers. */
  async failEdges(sidecar: Sidecar, pairs: [endpoint: number, dependency: number][]): Promise<void> {
    for (const session of [this.connect(sidecar), this.connect(sidecar)]) {
      for (const [endpoint, dependency] of pairs) {
        const request = session.request({
          ":path": `/fill/${FILL_NAMES[endpoint]}`,
          ":authority": FILL_NAMES[dependency],
        });
        await once(request.resume(), "close");
      }
    }
  }

  /** Fills the ledger, which remembers a retry for 30 s under each of its four ids. */
  async sendRetries(sidecar: Sidecar): Promise<void> {
    const sessions = [this.connect(sidecar), this.connect(sidecar)];
    for (let sent = 0; sent < RETRIES_TO_FILL; sent += BATCH) {
      const batch = Array.from({ length: BATCH }, (_, i) => {
        const request = sessions[i % 2]!.request({
          ":path": "/orders",
          "buckstop-retried": "1",
          traceparent: newTraceparent(),
          "x-b3-traceid": traceId(),
          "x-cloud-trace-context": traceId(),
        });
        return once(request.resume(), "close");
      });
      await Promise.all(batch);
    }
  }

  close(): void {
    for (const session of this.sessions) session.destroy();
    this.server.close();
  }

  private connect(sidecar: Sidecar): http2.ClientHttp2Session {
    const session = http2.connect(`http://127.0.0.1:${sidecar.port}`, ROOMY).on("error", () => {});
    this.sessions.push(session);
    return session;
  }
}
