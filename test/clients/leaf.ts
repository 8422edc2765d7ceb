/** The service at the end of a chain. It speaks HTTP or gRPC, and its errors look like those of S3. */
import { mkdtempSync, rmSync } from "node:fs";
import * as http from "node:http";
import * as http2 from "node:http2";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Door } from "../../src/drill/net/door.ts";

/** Says whether an attempt succeeds, and takes as long as the attempt does. */
export type Behaviour = () => boolean | Promise<boolean>;

export const healthy: Behaviour = () => true;

/** A gRPC frame that holds an empty message. */
export const EMPTY_MESSAGE = Buffer.alloc(5);

const S3_ERROR = "<Error><Code>ServiceUnavailable</Code><Message>Try again.</Message></Error>";

export class Leaf {
  behaviour = healthy;
  attempts = 0;
  lastAttemptAt = 0;
  readonly #folder = mkdtempSync(join(tmpdir(), "buckstop-leaf-"));
  readonly address = { pipe: { path: join(this.#folder, "socket") } };
  readonly #door: Door;

  constructor(isGrpc: boolean) {
    this.#door = new Door(isGrpc ? this.#grpcServer() : this.#httpServer());
    this.open();
  }

  open() {
    this.#door.openPath(this.address.pipe.path);
  }

  shut() {
    this.#door.shut();
  }

  remove() {
    this.shut();
    rmSync(this.#folder, { recursive: true });
  }

  #attempt() {
    this.attempts++;
    this.lastAttemptAt = performance.now();
    return this.behaviour();
  }

  #httpServer() {
    return http.createServer({ keepAliveTimeout: 0 }, async (request, response) => {
      request.resume();
      if (await this.#attempt()) response.end();
      else response.writeHead(503).end(S3_ERROR);
    });
  }

  #grpcServer() {
    const headers = { ":status": 200, "content-type": "application/grpc" };
    return http2.createServer().on("stream", async (stream: http2.ServerHttp2Stream) => {
      stream.resume().on("error", () => {});
      const isServed = await this.#attempt();
      if (stream.destroyed) return;
      if (!isServed) return stream.respond({ ...headers, "grpc-status": 14 }, { endStream: true });
      stream.respond(headers, { waitForTrailers: true });
      stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": 0 })).end(EMPTY_MESSAGE);
    });
  }
}
