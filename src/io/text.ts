import { createReadStream } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { messageOf, UserError } from "../errors.ts";

const MIB = 1024 * 1024;

/** Text as people save it (UTF-8, or what its byte-order mark says; any line ending), as plain text with LF. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes).replace(/\r\n?/g, "\n");
}

/** What to call a path in messages. */
export function displayName(path: string): string {
  return path === "-" ? "standard input" : path;
}

const FILE_PROBLEMS: Record<string, string> = {
  ENOENT: "no such file or folder",
  EISDIR: "is a folder, not a file",
  EACCES: "permission denied",
  ENOTDIR: "a part of the path is a file, not a folder",
  EROFS: "the file system is read-only",
  ENOSPC: "no space left on the disk",
  EDQUOT: "over the disk quota",
  EFBIG: "larger than a file may be here",
  EPIPE: "closed by its reader",
};

/** A failed file operation, as a message for the user. */
export function fileError(path: string, error: unknown): UserError {
  if (error instanceof UserError) return error;
  const code = (error as NodeJS.ErrnoException).code ?? "";
  return new UserError(`${displayName(path)}: ${FILE_PROBLEMS[code] ?? messageOf(error)}`);
}

/** Collects a stream, and gives up as soon as it passes the limit. */
export async function readLimited(
  source: AsyncIterable<Uint8Array>,
  name: string,
  maxMib: number,
): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > maxMib * MIB) throw new UserError(`${name}: larger than the limit of ${maxMib} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Reads a user's text file, or standard input for "-". */
export async function readText(path: string, maxMib: number): Promise<string> {
  try {
    const source = path === "-" ? process.stdin : createReadStream(path);
    return decodeText(await readLimited(source, displayName(path), maxMib));
  } catch (error) {
    throw fileError(path, error);
  }
}
