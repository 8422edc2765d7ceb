import { Agent, createServer, request, type Server } from "node:http";
import { NO_ANSWER, type Handler } from "../workload/transport.ts";
import { LOOPBACK, Outcome, plainHeaders, type Client } from "./wire.ts";

export function httpServer(service: string, handle: Handler): Server {
  // No timeouts: closing an idle connection races with Envoy's reuse of it, which would add failures of its own.
  return createServer({ keepAliveTimeout: 0, requestTimeout: 0, headersTimeout: 0 }, (incoming, outgoing) => {
    incoming.resume();
    const asked = {
      service,
      method: incoming.method!,
      path: incoming.url!,
      headers: plainHeaders(incoming.headers),
    };
    const leave = handle(asked, ({ status, headers }) => {
      outgoing.writeHead(status, { ...headers, "content-length": "0" }).end();
    });
    outgoing.on("close", leave);
  });
}

export function httpClient(port: number): Client {
  // First in, first out uses every connection, and so every worker of Envoy.
  const agent = new Agent({ keepAlive: true, scheduling: "fifo", maxFreeSockets: 4096 });
  const send: Handler = ({ service, method, path, headers, body }, respond) => {
    const outcome = new Outcome(respond);
    const options = { agent, host: LOOPBACK, port, method, path, headers: { host: service, ...headers } };
    const outgoing = request(options, (incoming) => {
      incoming.on("error", () => outcome.settle(NO_ANSWER));
      incoming.on("end", () =>
        outcome.settle({ status: incoming.statusCode!, headers: plainHeaders(incoming.headers) }),
      );
      incoming.resume();
    });
    outgoing.on("error", () => outcome.settle(NO_ANSWER)).end(body);
    return () => {
      if (outcome.abandon()) outgoing.destroy();
    };
  };
  return { send, close: () => agent.destroy() };
}
