import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { createGunzip } from "node:zlib";
import { detectEncoding } from "../../io/text.ts";

type Bytes = AsyncIterable<Buffer>;

/** The first two bytes of a stream, and the whole stream still. */
async function peek(source: Bytes): Promise<[Buffer, Bytes]> {
  const iterator = source[Symbol.asyncIterator]();
  let start = Buffer.alloc(0);
  while (start.length < 2) {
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

function decoderFor(start: Buffer): (bytes: Buffer) => string {
  const encoding = detectEncoding(start);
  if (encoding === "utf-8") {
    // Several times faster than a streaming TextDecoder.
    const decoder = new StringDecoder("utf8");
    return (bytes) => decoder.write(bytes);
  }
  const decoder = new TextDecoder(encoding);
  return (bytes) => decoder.decode(bytes, { stream: true });
}

/** A file, or standard input for "-", as pieces of text: gunzipped if need be, from UTF-8 or UTF-16. */
export async function* streamText(path: string): AsyncGenerator<string> {
  let [start, bytes] = await peek(path === "-" ? process.stdin : createReadStream(path));
  if (start[0] === 0x1f && start[1] === 0x8b) {
    // An error reaches the reader through the last stream, so the callback has nothing to do.
    [start, bytes] = await peek(pipeline(Readable.from(bytes), createGunzip({ chunkSize: 65536 }), () => {}));
  }
  const decode = decoderFor(start);
  for await (const chunk of bytes) yield decode(chunk);
}
