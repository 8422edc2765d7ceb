/** Plays every dependency. It speaks just enough HTTP/1.1, so that the load costs little beside Envoy. */
import { once } from "node:events";
import { createServer, type Server, type Socket } from "node:net";
import { type Behaviour, KINDS } from "./traffic.ts";

const STREAM_CHUNKS = 20;
const CHUNK_PAUSE_MS = 250;

const reply = (status: number, more = ""): string =>
  `HTTP/1.1 ${status} -\r\n${more}content-length: 0\r\n\r\n`;
const CHUNK = "1\r\nx\r\n";
const CHUNKED = `HTTP/1.1 200 -\r\ntransfer-encoding: chunked\r\n\r\n${CHUNK}`;

const BEHAVIOURS: Record<Behaviour, (socket: Socket, request: string) => unknown> = {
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
      socket.write("0\r\n\r\n");
    }, CHUNK_PAUSE_MS).unref();
  },
};

export async function startDependency(path: string): Promise<Server> {
  const byName = new Map(KINDS.map(({ name, dependency }) => [name, BEHAVIOURS[dependency]]));
  const server = createServer((socket) => {
    let request = "";
    socket.on("error", () => {}).unref();
    socket.on("data", (bytes) => {
      request += bytes.toString("latin1");
      if (!request.endsWith("\r\n\r\n")) return;
      byName.get(request.split("/", 2)[1]!)!(socket, request);
      request = "";
    });
  });
  await once(server.listen({ path, backlog: 4096 }), "listening");
  return server;
}
