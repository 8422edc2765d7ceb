/** Unary gRPC with empty messages, straight on HTTP/2. A gRPC library would add retries and CPU of its own. */
import { connect, constants, createServer, type ClientHttp2Session, type Http2Server } from "node:http2";
import { NO_ANSWER, type Handler, type Headers } from "../workload/transport.ts";
import { LOOPBACK, Outcome, plainHeaders, type Client } from "./wire.ts";

/** Not compressed, and zero bytes long. */
const EMPTY_MESSAGE = Buffer.alloc(5);
/** One connection would reach only one worker of Envoy. */
const CONNECTIONS = 2;

/** For errors that are followed by a "close" event, which does the work. */
function ignore(): void {}

export function grpcServer(service: string, handle: Handler): Http2Server {
  return createServer().on("stream", (stream, incoming) => {
    stream.on("error", ignore).resume();
    const asked = {
      service,
      method: incoming[":method"]!,
      path: incoming[":path"]!,
      headers: plainHeaders(incoming),
    };
    const leave = handle(asked, ({ status, headers }) => {
      if (stream.closed || stream.destroyed) return;
      const { "grpc-status": code, ...initial } = headers;
      if (code !== "0") return stream.respond({ ":status": status, ...headers }, { endStream: true });
      stream.respond({ ":status": status, ...initial }, { waitForTrailers: true });
      stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": code })).end(EMPTY_MESSAGE);
    });
    stream.on("close", leave);
  });
}

export function grpcClient(port: number): Client {
  const sessions: (ClientHttp2Session | undefined)[] = [];
  let turn = 0;

  function nextSession(): ClientHttp2Session {
    const index = turn++ % CONNECTIONS;
    const session = sessions[index];
    if (session && !session.closed && !session.destroyed) return session;
    return (sessions[index] = connect(`http://${LOOPBACK}:${port}`).on("error", ignore));
  }

  const send: Handler = ({ service, method, path, headers }, respond) => {
    const outcome = new Outcome(respond);
    const stream = nextSession().request({
      ":method": method,
      ":path": path,
      ":authority": service,
      ...headers,
    });
    const received: Headers = {};
    let status = 0;
    stream.on("response", (initial) => {
      status = initial[":status"]!;
      Object.assign(received, plainHeaders(initial));
    });
    stream.on("trailers", (trailers: Headers) => Object.assign(received, plainHeaders(trailers)));
    stream.on("close", () => {
      outcome.settle(
        status === 200 && !("grpc-status" in received) ? NO_ANSWER : { status, headers: received },
      );
    });
    stream.on("error", ignore).resume().end(EMPTY_MESSAGE);
    return () => {
      if (outcome.abandon()) stream.close(constants.NGHTTP2_CANCEL);
    };
  };
  return { send, close: () => sessions.forEach((session) => session?.destroy()) };
}
