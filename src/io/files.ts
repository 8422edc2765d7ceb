/** Writing what the user asked for, without losing what they had. */
import { randomUUID } from "node:crypto";
import { type BigIntStats, constants, fstatSync, statSync } from "node:fs";
import { access, mkdir, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { UserError } from "../errors.ts";
import { displayName, fileError } from "./text.ts";

type Content = string | Uint8Array;

/** The same for every spelling of a file and every link to it. A device or a pipe, which keeps nothing, has none. */
function identity(look: () => BigIntStats): string | undefined {
  try {
    const stats = look();
    return stats.isFile() ? `${stats.dev}:${stats.ino}` : undefined;
  } catch {
    return undefined;
  }
}

const identityOf = (path: string): string | undefined => identity(() => statSync(path, { bigint: true }));

/**
 * Refuses an output that is one of the inputs, or another output. An input of "-" is the file that
 * standard input was redirected from, if any. Undefined stands for an option that was not given.
 */
export function refuseToOverwrite(outputs: (string | undefined)[], inputs: (string | undefined)[]): void {
  const read = new Map<string | undefined, string>();
  for (const path of inputs.filter((input) => input !== undefined)) {
    read.set(path === "-" ? identity(() => fstatSync(0, { bigint: true })) : identityOf(path), path);
  }
  const written = new Set<string>();
  for (const path of outputs.filter((output) => output !== undefined)) {
    const file = identityOf(path) ?? resolve(path);
    const input = read.get(file);
    if (input !== undefined) {
      const alias = input === path ? "" : ` (${displayName(input)})`;
      throw new UserError(`${path}: is an input${alias}, and would be overwritten. Name another file.`);
    }
    if (written.has(file)) throw new UserError(`${path}: is named for two outputs. Name another file.`);
    written.add(file);
  }
}

/** Each file is drafted beside its place, and none takes its place until all are complete. */
async function replaceAll(files: [path: string, content: Content][]): Promise<void> {
  const drafts = new Map<string, string>();
  try {
    for (const [path, content] of files) {
      const old = await stat(path).catch(() => undefined);
      if (old && !old.isFile()) {
        // A device or a pipe, such as /dev/stdout, is written to and never replaced.
        await writeFile(path, content);
        continue;
      }
      // A rename would pass over the file's permissions, and replace a symbolic link instead of its target.
      if (old) await access(path, constants.W_OK);
      const place = old ? await realpath(path) : path;
      const draft = join(dirname(place), `.buckstop-${randomUUID()}`);
      drafts.set(draft, place);
      await writeFile(draft, content, { mode: old?.mode, flush: true });
    }
    for (const [draft, place] of drafts) await rename(draft, place);
  } catch (error) {
    await Promise.allSettled([...drafts.keys()].map((draft) => rm(draft)));
    throw error;
  }
}

/** Writes a file whole, or leaves what was there. */
export async function writeWhole(path: string, content: Content): Promise<void> {
  try {
    await replaceAll([[path, content]]);
  } catch (error) {
    throw fileError(path, error);
  }
}

/** Writes all the files, named from the folder, or leaves no trace. Folders are made as needed. */
export async function writeFolderWhole(folder: string, files: Iterable<[string, Content]>): Promise<void> {
  const placed = [...files].map(([name, content]): [string, Content] => [join(folder, name), content]);
  const made: string[] = [];
  try {
    for (const [path] of placed) {
      const first = await mkdir(dirname(path), { recursive: true });
      if (first !== undefined) made.push(first);
    }
    await replaceAll(placed);
  } catch (error) {
    await Promise.allSettled(made.map((path) => rm(path, { recursive: true, force: true })));
    throw fileError(folder, error);
  }
}
