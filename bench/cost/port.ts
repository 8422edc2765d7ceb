import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

/** Below the range that Linux gives out for port 0 and for connections, which could take it in the meantime. */
const [LOWEST, HIGHEST] = [20_000, 32_000];

/** For a program that must be told its port before it binds one. */
export async function freePort(triesLeft = 20): Promise<number> {
  const port = randomInt(LOWEST, HIGHEST);
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch (error) {
    if (triesLeft === 0) throw error;
    return freePort(triesLeft - 1);
  }
  await once(server.close(), "close");
  return port;
}
