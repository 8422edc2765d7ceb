import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding-lite.js";

type Bytes = AsyncIterable<Buffer>;

/** The first three bytes of a stream, and the whole stream still. */
async function peek(source: Bytes): Promise<[Buffer, Bytes]> {
  const iterator = source[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < 3) {
    const next = await iterator.next();
    if (next.done) break;
    start = Buffer.concat([start, next.value]);
  }
  async function* whole(): Bytes {
    try {
      yield start;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await iterator.return?.();
    }
  }
  return [start, whole()];
}

/** A file, or standard input for "-", as pieces of text: gunzipped if need be, from UTF-8 or what its byte-order mark says. */
export async function* streamText(path: string): AsyncGenerator<string> {
  let [start, bytes] = await peek(path === "-" ? process.stdin : createReadStream(path));
  if (start[0] === 0x1f && start[1] === 0x8b) {
    // An error reaches the reader through the last stream, so the callback has nothing to do.
    [start, bytes] = await peek(pipeline(Readable.from(bytes), createGunzip({ chunkSize: 65536 }), () => {}));
  }
  const decoder = new TextDecoder(getBOMEncoding(start) ?? "utf-8");
  for await (const chunk of bytes) yield decoder.decode(chunk, { stream: true });
}
