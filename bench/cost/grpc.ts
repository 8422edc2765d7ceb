// Both ends of unary gRPC calls, on bare HTTP/2, so that the load costs little beside Envoy.

import { once } from "node:events";
import http2 from "node:http2";
import type { Socket } from "node:net";
import { Door } from "../../src/drill/net/door.ts";
import type { Caller } from "./traffic.ts";

const EMPTY_MESSAGE = Buffer.alloc(5);
const GRPC = { "content-type": "application/grpc" };
const [SERVES, FAILS] = ["/shop.Orders/Get", "/shop.Orders/Fail"];
const [OK, UNAVAILABLE] = ["0", "14"];

export function grpcCaller(createConnection: () => Socket, traceparent: (serial: number) => string): Caller {
  const session = http2.connect("http://shop", { createConnection });
  return {
    async send(serial, shouldFail) {
      const path = shouldFail ? FAILS : SERVES;
      const headers = { ":method": "POST", ":path": path, te: "trailers", traceparent: traceparent(serial) };
      const stream = session.request({ ...headers, ...GRPC });
      let status: unknown;
      for (const event of ["response", "trailers"])
        stream.on(event, (metadata: http2.IncomingHttpHeaders) => (status = metadata["grpc-status"]));
      await once(stream.resume().end(EMPTY_MESSAGE), "close");
      return status === OK ? "served" : status === UNAVAILABLE ? "failed" : `gRPC status ${String(status)}`;
    },
    hangUp: () => session.destroy(),
  };
}

/** Lends the port of a gRPC server. A success has a message and trailers, as from a real one. */
export async function withGrpcDependency<T>(use: (port: number) => Promise<T>): Promise<T> {
  const server = http2.createServer().on("stream", (stream: http2.ServerHttp2Stream, headers) => {
    stream.on("error", () => {}).resume();
    stream.on("end", () => {
      if (headers[":path"] === FAILS)
        return stream.respond({ ...GRPC, "grpc-status": UNAVAILABLE }, { endStream: true });
      stream.respond(GRPC, { waitForTrailers: true });
      stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": OK })).end(EMPTY_MESSAGE);
    });
  });
  const door = new Door(server);
  return use(await door.openPort()).finally(() => door.shut());
}
