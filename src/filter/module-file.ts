import { createReadStream } from "node:fs";
import { UserError } from "../errors.ts";
import { ProxyHost } from "../host/proxy.ts";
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

/** What a build of the filter says of a config. */
export interface Trial {
  version: string;
  /** Why it would go inert, such as `preset: unknown key`. */
  problem?: string;
}

/** Loads a config into a module. Undefined for a module that is no build of this filter. */
export function tryConfig(module: Uint8Array, config: object): Trial | undefined {
  let proxy: ProxyHost;
  try {
    proxy = new ProxyHost({ module: new WebAssembly.Module(new Uint8Array(module)) });
    proxy.createVm().createPlugin(config);
  } catch {
    return undefined;
  }
  const version = proxy.metrics.select("buckstop_info")[0]?.labels.version;
  const [problem] = proxy.log.flatMap(
    ({ message }) => /^buckstop: bad config: (.*)/s.exec(message)?.[1] ?? [],
  );
  return version === undefined ? undefined : { version, problem };
}

/** The release that a module reports in `buckstop_info`. */
export function versionOf(module: Uint8Array): string | undefined {
  return tryConfig(module, { role: "inbound" })?.version;
}
