import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";

/** For a listener that a cluster of the same Envoy must name before it is bound. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
