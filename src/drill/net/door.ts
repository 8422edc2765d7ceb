import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Server, type Socket } from "node:net";
import { LOOPBACK } from "./wire.ts";

const BACKLOG = 4096;

/** A listening server that can be shut, with all its connections. */
export class Door {
  readonly #sockets = new Set<Socket>();

  constructor(private readonly server: Server) {
    server.on("connection", (socket) => {
      this.#sockets.add(socket.on("close", () => this.#sockets.delete(socket)));
    });
  }

  /** Listens on a free port of loopback. */
  async openPort(): Promise<number> {
    await once(this.server.listen({ port: 0, host: LOOPBACK, backlog: BACKLOG }), "listening");
    return (this.server.address() as AddressInfo).port;
  }

  /** For a door that shuts and opens again: another program could take a port in between, but not a path. */
  openPath(path: string): void {
    if (!this.server.listening) this.server.listen({ path, backlog: BACKLOG });
  }

  shut(): void {
    if (this.server.listening) this.server.close();
    for (const socket of this.#sockets) socket.destroy();
  }
}

/** Passes bytes on to a port of loopback. Shutting its door cuts one link of the network. */
export function pipeTo(port: number): Server {
  return createServer((near) => {
    const far = connect({ port, host: LOOPBACK, noDelay: true });
    const hangUp = (): void => {
      near.destroy();
      far.destroy();
    };
    for (const socket of [near, far]) socket.on("error", hangUp).on("close", hangUp);
    near.pipe(far).pipe(near);
  });
}
