/**
 * The apps of the mesh. Each calls the next and fails if that fails. The path says what else happens:
 *
 *   /ok        nothing fails
 *   /fail      d fails, as it does for every gRPC call
 *   /browse    c calls only the cache, which fails; c succeeds all the same, unless the query is ?broken
 *   /library   c needs the cache, which fails with the claim that the query gives, as a library would send it
 */
import { once } from "node:events";
import { Agent, createServer, type IncomingHttpHeaders } from "node:http";
import { promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import { send } from "../support/http.ts";
import { addressOf, appPort, CHAIN, egressOf, GRPC_PORT, hostOf, HTTP_PORT } from "./topology.ts";

const bytes = (message: Buffer) => message;
const METHOD = "/shop.Chain/Call";

function contextOf(headers: IncomingHttpHeaders | Record<string, grpc.MetadataValue>) {
  const names = ["traceparent", "baggage", "x-request-id"].filter((name) => name in headers);
  return Object.fromEntries(names.map((name) => [name, String(headers[name])]));
}

export async function startApps() {
  const received = new Map<string, number>();
  const count = (name: string) => received.set(name, (received.get(name) ?? 0) + 1);
  const nextOf = (name: string) => CHAIN[CHAIN.indexOf(name) + 1];
  const agent = new Agent({ keepAlive: true });
  const clients = new Map<string, grpc.Client>();

  /** Resolves to the gRPC status. */
  function callGrpc(address: string, service: string, headers = {}) {
    const options = {
      "grpc.default_authority": hostOf(service),
      "grpc.enable_retries": 0,
      "grpc.enable_http_proxy": 0,
    };
    const client =
      clients.get(address) ??
      new grpc.Client(`${address}:${GRPC_PORT}`, grpc.credentials.createInsecure(), options);
    clients.set(address, client);
    const metadata = grpc.Metadata.fromHttp2Headers(headers);
    return new Promise<number>((resolve) =>
      client.makeUnaryRequest(METHOD, bytes, bytes, Buffer.alloc(0), metadata, (error) =>
        resolve(error?.code ?? 0),
      ),
    );
  }

  async function succeeds(name: string, url: string, headers: IncomingHttpHeaders) {
    const call = async (service: string) => {
      const options = { headers: { ...contextOf(headers), host: hostOf(service) }, agent };
      return (await send(`http://${egressOf(name)}:${HTTP_PORT}${url}`, options)).status === 200;
    };
    if (name === "cache") return false;
    if (name === "d") return url !== "/fail";
    if (name === "c" && url.startsWith("/library")) return call("cache");
    if (name === "c" && url.startsWith("/browse")) return call("cache").then(() => !url.endsWith("?broken"));
    return call(nextOf(name)!);
  }

  const httpServers = [...CHAIN, "cache"].map((name) =>
    createServer({ keepAliveTimeout: 0 }, async ({ url = "", headers }, response) => {
      count(name);
      const claim = /^\/library\?(\w+)/.exec(url)?.[1];
      if (name === "cache" && claim) response.setHeader("x-uber-error-claim", claim);
      response.writeHead((await succeeds(name, url, headers).catch(() => false)) ? 200 : 500).end();
    }).listen(appPort(HTTP_PORT), addressOf(name)),
  );
  await Promise.all(httpServers.map((server) => once(server, "listening")));

  const grpcServers = await Promise.all(
    CHAIN.map(async (name) => {
      const server = new grpc.Server();
      const handle: grpc.handleUnaryCall<Buffer, Buffer> = async ({ metadata }, answer) => {
        count(name);
        const next = nextOf(name);
        if (next) await callGrpc(egressOf(name), next, contextOf(metadata.getMap()));
        answer({ code: grpc.status.UNAVAILABLE });
      };
      server.register(METHOD, handle, bytes, bytes, "unary");
      const address = `${addressOf(name)}:${appPort(GRPC_PORT)}`;
      await promisify(server.bindAsync.bind(server))(address, grpc.ServerCredentials.createInsecure());
      return server;
    }),
  );

  function disconnect() {
    agent.destroy();
    for (const client of clients.values()) client.close();
    clients.clear();
  }

  return {
    /** How many requests each app has received. */
    received,
    callGrpc,
    /** Drops the apps' connections to their sidecars. */
    disconnect,
    stop() {
      disconnect();
      for (const server of httpServers) server.close().closeAllConnections();
      for (const server of grpcServers) server.forceShutdown();
    },
  };
}
