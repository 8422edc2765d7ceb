import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { UserError } from "../errors.ts";
import { MAX_INPUT_MIB } from "../io/documents.ts";
import { displayUrl, fetchText, isAddress, parseAddress } from "../io/http.ts";
import { displayName, fileError, readText } from "../io/text.ts";
import { distinct } from "../io/collections.ts";

const ADMIN_TIMEOUT_SECONDS = 20;

export interface Input {
  source: string;
  text: string;
  /** The folder that it was found in. There, a file of no known kind is passed over. */
  folder?: string;
}

/** Reads files, folders, admin addresses and "-" for standard input. One that is named twice is read once. */
export async function readInputs(sources: string[]): Promise<Input[]> {
  const inputs: Input[][] = [];
  for (const source of new Set(sources)) {
    inputs.push(isAddress(source) ? [await fetchDump(source)] : await readPath(source));
  }
  return distinct(inputs.flat(), ({ source }) => source);
}

async function readPath(path: string): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const file of await filesAt(path)) {
    const text = await readText(file, MAX_INPUT_MIB);
    inputs.push({ source: displayName(file), text, ...(file !== path && { folder: path }) });
  }
  return inputs;
}

/** The path itself, or for a folder the YAML and JSON files in it and below, but for hidden ones. */
async function filesAt(path: string): Promise<string[]> {
  try {
    if (path === "-" || !(await stat(path)).isDirectory()) return [path];
    const names = await readdir(path, { recursive: true });
    const wanted = names.filter((name) => /\.(ya?ml|json)$/i.test(name) && !/(^|[\\/])\./.test(name));
    if (wanted.length === 0) throw new UserError(`${path}: holds no .yaml, .yml or .json file`);
    return wanted.sort().map((name) => join(path, name));
  } catch (error) {
    throw fileError(path, error);
  }
}

async function fetchDump(address: string): Promise<Input> {
  const url = parseAddress(address);
  url.pathname = url.pathname.replace(/(\/config_dump)?\/?$/, "/config_dump");
  const { status, text } = await fetchText(url, {
    maxMib: MAX_INPUT_MIB,
    timeoutSeconds: ADMIN_TIMEOUT_SECONDS,
  });
  if (status === 200) return { source: displayUrl(url), text };
  throw new UserError(`${displayUrl(url)}: answered ${status}. Is this the admin port? Istio's is 15000.`);
}
