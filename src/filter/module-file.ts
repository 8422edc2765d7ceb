import { createReadStream } from "node:fs";
import { UserError } from "../errors.ts";
import { fileError, readLimited } from "../io/text.ts";
import { modulePath } from "../package.ts";

const MAX_MODULE_MIB = 16;

/** The module in a file, or this package's own. */
export async function readModule(path = modulePath()): Promise<Uint8Array> {
  try {
    const bytes = new Uint8Array(await readLimited(createReadStream(path), path, MAX_MODULE_MIB));
    if (WebAssembly.validate(bytes)) return bytes;
    throw new UserError(`${path}: not a WebAssembly module`);
  } catch (error) {
    throw fileError(path, error);
  }
}
