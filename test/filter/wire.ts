/** A server and a client on loopback that speak both HTTP/1.1 and HTTP/2, and show all that they saw. */
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import type { Writable } from "node:stream";
import { LOOPBACK } from "../../src/drill/net/wire.ts";

export type Protocol = "HTTP/1.1" | "HTTP/2";
export const PROTOCOLS: Protocol[] = ["HTTP/1.1", "HTTP/2"];

export type Fields = Record<string, string | string[] | undefined>;

/** Node's HTTP/2 server offers the interface of its HTTP/1 server, so one handler does for both. */
export type Handler = (request: http.IncomingMessage, response: http.ServerResponse) => unknown;

export interface Message {
  /** Default: HTTP/1.1. */
  protocol?: Protocol;
  method?: string;
  path?: string;
  authority?: string;
  headers?: Fields;
  body?: string | Buffer;
  /** Sends the body, but never its end. */
  stalls?: boolean;
  /** Hangs up. */
  signal?: AbortSignal;
  /** Called for each piece of the response's body. */
  onData?: (text: string) => void;
}

export interface Reply {
  /** 0 if no response came. */
  status: number;
  headers: Fields;
  body: string;
  trailers: Fields;
  /** False if the stream broke. An HTTP/2 reset with no error code does not show. */
  complete: boolean;
}

/** Upgrades and CONNECT over HTTP/1.1 are accepted, and their bytes echoed. */
export function dualServer(handle: Handler): net.Server {
  const echo = (head: string) => (_: unknown, socket: NodeJS.ReadWriteStream) => {
    socket.on("error", () => {}).write(`HTTP/1.1 ${head}\r\n\r\n`);
    socket.pipe(socket);
  };
  const one = http
    .createServer({ maxHeaderSize: 128 * 1024, keepAliveTimeout: 0 }, handle)
    .on("upgrade", echo("101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: websocket"))
    .on("connect", echo("200 OK"));
  const two = http2.createServer(handle as never);
  return net.createServer({ noDelay: true }, (socket) => {
    socket.on("error", () => {});
    socket.once("readable", () => {
      const first = socket.read() as Buffer | null;
      if (!first) return;
      socket.unshift(first);
      (first.toString("latin1", 0, 3) === "PRI" ? two : one).emit("connection", socket);
    });
  });
}

/** Over HTTP/2, ends the stream with its headers, as gRPC's "trailers-only" answer does. */
export function answerWithoutBody(request: http.IncomingMessage, status: number, headers: Fields): void {
  const { stream } = request as unknown as http2.Http2ServerRequest;
  if (!stream.destroyed) stream.respond({ ":status": status, ...headers }, { endStream: true });
}

/** Sends one request on a connection of its own, and never rejects. */
export function send(port: number, message: Message = {}): Promise<Reply> {
  const { method = "GET", path = "/", authority = "service", signal } = message;
  const headers = Object.fromEntries(
    Object.entries(message.headers ?? {}).filter(([, v]) => v !== undefined),
  );
  const reply: Reply = { status: 0, headers: {}, body: "", trailers: {}, complete: false };
  const onData = (chunk: Buffer) => {
    reply.body += chunk.toString("latin1");
    message.onData?.(chunk.toString("latin1"));
  };
  const sendBody = (stream: Writable) =>
    message.stalls ? stream.write(message.body) : stream.end(message.body);

  return new Promise((resolve) => {
    if (message.protocol === "HTTP/2") {
      const session = http2.connect(`http://${LOOPBACK}:${port}`).on("error", () => {});
      const stream = session
        .request({ ":method": method, ":path": path, ":authority": authority, ...headers }, { signal })
        .on("response", (got) => Object.assign(reply, { status: got[":status"], headers: { ...got } }))
        .on("trailers", (got) => (reply.trailers = { ...got }))
        .on("data", onData)
        .on("error", () => {})
        .on("close", () => {
          session.close();
          resolve({ ...reply, complete: reply.status !== 0 && stream.rstCode === 0 });
        });
      sendBody(stream);
      return;
    }
    const options = { host: LOOPBACK, port, method, path, signal, agent: false, maxHeaderSize: 128 * 1024 };
    const request = http
      .request({ ...options, headers: { host: authority, ...headers } }, (response) => {
        Object.assign(reply, { status: response.statusCode, headers: response.headers });
        response
          .on("data", onData)
          .on("error", () => {})
          .on("close", () => resolve({ ...reply, trailers: response.trailers, complete: response.complete }));
      })
      .on("error", () => resolve(reply));
    sendBody(request);
  });
}

/** What a proxy passes on: all but the headers that describe one connection. */
export function endToEnd(headers: Fields): Fields {
  const isPerHop = /^(:|(host|connection|keep-alive|transfer-encoding|content-length)$)/;
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !isPerHop.test(name)));
}

/** A request's headers, with every line of a repeated one. */
export function linesOf({ rawHeaders }: http.IncomingMessage): Fields {
  const fields: Record<string, string[]> = {};
  for (let at = 0; at < rawHeaders.length; at += 2) {
    const name = rawHeaders[at]!;
    if (!/^(:|host$)/.test(name)) (fields[name] ??= []).push(rawHeaders[at + 1]!);
  }
  return fields;
}
