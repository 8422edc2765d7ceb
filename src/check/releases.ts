/** Which release a module is, told without running it. */
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Field } from "../io/field.ts";
import { modulePath, VERSION } from "../package.ts";

/** The digests of each earlier release's module, and of its image's manifest. */
const EARLIER = [
  {
    version: "0.2.0",
    digests: [
      "d21c1ca4c1c7705205f5a4d1e6d4eefe35153c3601560b3443db7d1ea92faf21",
      "2a7226e9ed499392a32f9e301469f8915c1ee0358bda0ce8fb3be4b836f80338",
    ],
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

/** Up to 0.2, a config without a preset meant `ownership`, the token was sent unasked, and so was every veto. */
export function hasOldDefaults(version: string | undefined): boolean {
  return /^0\.[0-2]\./.test(version ?? "");
}
