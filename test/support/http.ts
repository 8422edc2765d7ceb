import { once } from "node:events";
import {
  createServer,
  type IncomingHttpHeaders,
  request,
  type RequestListener,
  type RequestOptions,
} from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

/** A GET that, unlike `fetch`, may name its own host. Without an agent it has a connection to itself. */
export function send(url: string, options: RequestOptions = {}) {
  return new Promise<{ status: number; headers: IncomingHttpHeaders }>((resolve, reject) => {
    request(url, { agent: false, ...options }, (response) => {
      const { statusCode = 0, headers } = response;
      response
        .on("error", reject)
        .on("end", () => resolve({ status: statusCode, headers }))
        .resume();
    })
      .on("error", reject)
      .end();
  });
}

/** Serves on loopback until the test ends. Resolves to the port. */
export async function serve(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return (server.address() as AddressInfo).port;
}
