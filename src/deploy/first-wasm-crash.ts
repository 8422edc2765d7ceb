import { UserError } from "../errors.ts";
import { FIRST_WASM_CRASH } from "../mesh/versions.ts";

const FIRST_SAFE_MINOR = FIRST_WASM_CRASH.firstSafe;
export const FIRST_SAFE_ENVOY = `1.${FIRST_SAFE_MINOR}`;

/** Takes an Envoy version or an image's name. Undefined if it names no version. */
export function survivesFirstWasm(versionOrImage: string): boolean | undefined {
  const tag = versionOrImage.replace(/^.*[/]|@.*/g, "");
  const [, major, minor] = /(\d+)\.(\d+)/.exec(tag)?.map(Number) ?? [];
  if (major === undefined || minor === undefined) return undefined;
  return major > 1 || (major === 1 && minor >= FIRST_SAFE_MINOR);
}

/** For an install that reaches all running proxies at once. `versions` are theirs, with spaces between. */
export function refuseCrashingProxies(versions: string | undefined): void {
  const danger = `Envoy before ${FIRST_SAFE_ENVOY} can crash when its first Wasm filter arrives, and this reaches every proxy at once.`;
  const otherwise = "If the proxies already run a Wasm filter, or do not exist yet, give --wasm-loaded.";
  if (versions === undefined) {
    throw new UserError(`${danger} Give the proxies' version or image with --envoy-version. ${otherwise}`);
  }
  for (const version of versions.trim().split(/\s+/)) {
    const survives = survivesFirstWasm(version);
    if (survives === undefined) {
      throw new UserError(`--envoy-version: "${version}" names no version, such as ${FIRST_SAFE_ENVOY}.0.`);
    }
    if (!survives) {
      throw new UserError(
        `--envoy-version is ${version}. ${danger} Upgrade to Envoy Gateway 1.9, which ships ${FIRST_SAFE_ENVOY}. ${otherwise}`,
      );
    }
  }
}
