/** Apps built on real client libraries. Each calls its one dependency, and copies only `baggage` to the call. */
import { createServer } from "node:http";
import { promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import axios from "axios";
import axiosRetry from "axios-retry";
import type { StartApp } from "../../../src/drill/envoy/mesh.ts";
import { Door } from "../../../src/drill/net/door.ts";

const asIs = (bytes: Buffer) => bytes;

/** grpc-js with a service config of four attempts. */
export const grpcJsApp: StartApp = async ({ service, portOf }) => {
  const [{ path, steps }] = service.endpoints;
  const { to } = steps[0][0];
  const retryPolicy = {
    maxAttempts: 4,
    initialBackoff: "0.001s",
    maxBackoff: "0.002s",
    backoffMultiplier: 1,
    retryableStatusCodes: ["UNAVAILABLE"],
  };
  const client = new grpc.Client(`127.0.0.1:${portOf(to.service)}`, grpc.credentials.createInsecure(), {
    "grpc.enable_http_proxy": 0,
    "grpc.service_config": JSON.stringify({
      methodConfig: [{ name: [{ service: `drill.${to.service}` }], retryPolicy }],
    }),
  });

  const handler: grpc.handleUnaryCall<Buffer, Buffer> = (call, done) => {
    const metadata = new grpc.Metadata();
    for (const value of call.metadata.get("baggage")) metadata.add("baggage", value);
    client.makeUnaryRequest(to.path, asIs, asIs, call.request, metadata, (error, reply) => {
      // A new error: passing on the client's own would relay its stop signal without the filter's help.
      done(error && { code: grpc.status.UNAVAILABLE }, reply);
    });
  };
  const server = new grpc.Server();
  server.register(path, handler, asIs, asIs, "unary");
  const port = await promisify(server.bindAsync.bind(server))(
    "127.0.0.1:0",
    grpc.ServerCredentials.createInsecure(),
  );
  return {
    port,
    stop() {
      client.close();
      server.forceShutdown();
    },
  };
};

/** axios-retry as it comes: three retries, with no pause and no retry counter. */
export const axiosApp: StartApp = async ({ service, portOf }) => {
  const { to } = service.endpoints[0].steps[0][0];
  const client = axios.create({ baseURL: `http://127.0.0.1:${portOf(to.service)}`, proxy: false });
  axiosRetry(client);
  const door = new Door(
    createServer(async (request, response) => {
      const call = client.get(to.path, { headers: { baggage: request.headers.baggage } });
      response.statusCode = await call.then(
        () => 200,
        () => 503,
      );
      response.end();
    }),
  );
  return { port: await door.openPort(), stop: () => door.shut() };
};
