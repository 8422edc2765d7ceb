/** Plays every dependency. It speaks just enough HTTP/1.1, so that the load costs little beside Envoy. */
import { EventEmitter, once } from "node:events";
import { createServer, type Socket } from "node:net";
import { type Behaviour, KINDS } from "./traffic.ts";

const STREAM_CHUNKS = 20;
const CHUNK_PAUSE_MS = 250;

const reply = (status: number, more = ""): string =>
  `HTTP/1.1 ${status} -\r\n${more}content-length: 0\r\n\r\n`;
const CHUNK = "1\r\nx\r\n";
const CHUNKED = `HTTP/1.1 200 -\r\ntransfer-encoding: chunked\r\n\r\n${CHUNK}`;

const LAST_CHUNK = "0\r\n\r\n";

/** `hold` resolves once the request may end. */
type Act = (socket: Socket, request: string, hold: () => Promise<void>) => unknown;

const BEHAVIOURS: Record<Behaviour, Act> = {
  succeed: (socket) => socket.write(reply(200)),
  fail: (socket) => socket.write(reply(500)),
  "fail-once": (socket, request) => socket.write(reply(request.includes("attempt-count: 1\r") ? 500 : 200)),
  "fail-grpc": (socket) => socket.write(reply(200, "grpc-status: 14\r\n")),
  reset: (socket) => socket.destroy(),
  "cut-short": (socket) => socket.write(CHUNKED, () => setTimeout(() => socket.destroy(), 10)),
  hang: () => {},
  stream(socket) {
    socket.write(CHUNKED);
    let sent = 0;
    const timer = setInterval(() => {
      if (++sent < STREAM_CHUNKS) return void socket.write(CHUNK);
      clearInterval(timer);
      socket.write(LAST_CHUNK);
    }, CHUNK_PAUSE_MS).unref();
  },
  "held-stream": (socket, _, hold) =>
    socket.write(CHUNKED, () => hold().then(() => socket.write(LAST_CHUNK))),
  "held-failure": (socket, _, hold) => hold().then(() => socket.write(reply(500))),
};

const BY_KIND = new Map(KINDS.map(({ name, dependency }) => [name, BEHAVIOURS[dependency]]));

export class Dependency {
  private readonly server = createServer((socket) => this.serve(socket));
  private readonly releases = new EventEmitter().setMaxListeners(0);
  private readonly released = new Set<string>();

  async listen(path: string): Promise<void> {
    await once(this.server.listen({ path, backlog: 4096 }), "listening");
  }

  /** How many requests of a batch wait to be released. A held request's path ends in its batch. */
  held(batch: string): number {
    return this.releases.listenerCount(batch);
  }

  release(batch: string): void {
    this.released.add(batch);
    this.releases.emit(batch);
  }

  close(): void {
    this.server.close();
  }

  private serve(socket: Socket): void {
    let request = "";
    socket.on("error", () => {}).unref();
    socket.on("data", (bytes) => {
      request += bytes.toString("latin1");
      if (!request.endsWith("\r\n\r\n")) return;
      const [, kind, batch] = request.split(" ", 2)[1]!.split("/");
      BY_KIND.get(kind!)!(socket, request, async () => {
        if (!this.released.has(batch!)) await once(this.releases, batch!);
      });
      request = "";
    });
  }
}
