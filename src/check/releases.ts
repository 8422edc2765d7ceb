/** Which release a module is, told without running it, and what each earlier release can read. */
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Field } from "../io/field.ts";
import { modulePath, VERSION } from "../package.ts";

interface Release {
  version: string;
  /** Of its module, and of its image's manifest. */
  digests: string[];
  roles: string[];
  keys: string[];
}

const EARLIER: Release[] = [
  {
    version: "0.1.0",
    digests: [
      "f43476c56a775abf9fd9093f53840564dcedd7758b668071afecb010b82c5c69",
      "e2a2e05981afe606d6c2e0cca965d477a29213de11217a6a7ea6e38c01e0e0d2",
    ],
    roles: ["inbound", "outbound", "edge"],
    keys: `$schema absorb blameAbove calmBelow claimHeader countAppRetries endpoints enforcePercent exempt
      external failures handUpUnreached headerPrefix linkByTime mode obeyStopSignals ownership pins
      retryBudget role sendStopSignals service timeoutGuard`.split(/\s+/),
  },
];

let ownDigest: string | undefined;

function digestOf(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

function releaseWithDigestIn(text: string): string | undefined {
  ownDigest ??= digestOf(readFileSync(modulePath()));
  if (text.includes(ownDigest)) return VERSION;
  return EARLIER.find(({ digests }) => digests.some((digest) => text.includes(digest)))?.version;
}

/**
 * The version of the module that `code` holds or points to: by its digest, else by its tag or file name.
 * `label` is the version on the object that loads it, which an edit of the address may have left behind.
 */
export function versionOf(code: Field, label?: string): string | undefined {
  const [inline] = code.find("inline_bytes");
  if (inline) return releaseWithDigestIn(digestOf(Buffer.from(inline.text() ?? "", "base64")));
  const [address = "", ...pins] = ["url", "uri", "filename", "sha256"].flatMap((key) =>
    code.find(key).flatMap((field) => field.text() ?? []),
  );
  const byDigest = releaseWithDigestIn([address, ...pins].join(" "));
  if (byDigest !== undefined) return byDigest;
  const named = /(?:buckstop[^/]*[:/_-]|download\/|:)v?(\d+\.\d+\.\d+)(?![.\d]*\d)/.exec(address)?.[1];
  // An object of this release may be pinned to this module under any tag.
  if (label === VERSION && pins.length > 0) return named === undefined || named === label ? label : undefined;
  return named;
}

/** The parts of a config that this release of the module does not know, and goes inert on. */
export function unknownTo(version: string | undefined, config: Field): [name: string, field: Field][] {
  const release = EARLIER.find((one) => one.version === version);
  if (!release) return [];
  return config.entries().flatMap(([key, field]): [string, Field][] => {
    if (key === "role" && !release.roles.includes(field.text() ?? ""))
      return [[`role: ${field.text()}`, field]];
    return release.keys.includes(key) ? [] : [[key, field]];
  });
}
