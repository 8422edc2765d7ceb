import { UserError } from "../errors.ts";
import { buildImage, sha256 } from "./image.ts";

/** Where a proxy's agent or control plane downloads the module. */
export interface RemoteModule {
  url: string;
  sha256?: string;
  imagePullSecret?: string;
}

export interface RemoteFlags {
  image?: string;
  url?: string;
  sha256?: string;
  pullSecret?: string;
}

export const IMAGE =
  /^[a-z0-9][a-z0-9.-]*(:\d+)?(\/[a-z0-9][a-z0-9._-]*)+(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$/;

/** An image's name without a scheme, if it is one that a registry takes. */
export function parseImage(text: string): string {
  const image = text.replace(/^oci:\/\//, "");
  if (IMAGE.test(image)) return image;
  throw new UserError(`"${text}" is not an image. Give REGISTRY/NAME:TAG, with the name in lower case.`);
}

/**
 * Where Istio downloads the module, pinned to a digest: that of this package's module or image, unless the
 * flags give another. A download that fails or differs leaves a proxy serving without the filter, whereas
 * a file that arrives and cannot be loaded makes it answer 500.
 */
export function remoteModule(flags: RemoteFlags, module: Uint8Array): RemoteModule {
  const digest = flags.sha256 === undefined ? undefined : parseDigest(flags.sha256);
  if (flags.image !== undefined) {
    const image = parseImage(flags.image);
    const named = image.split("@sha256:")[1];
    if (named && digest && named !== digest)
      throw new UserError("--sha256 differs from the digest in --image.");
    return {
      url: `oci://${image}`,
      sha256: named ?? digest ?? parseDigest(buildImage(module).digest),
      ...(flags.pullSecret && { imagePullSecret: flags.pullSecret }),
    };
  }
  if (flags.url === undefined) {
    throw new UserError('This API downloads the module. Give --image (see "buckstop image") or --url.');
  }
  const url = URL.parse(flags.url);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new UserError(
      "--url takes http:// or https://. For a registry use --image. A file:// module is not offered: " +
        "a pod that lacks the file answers 500 to every request.",
    );
  }
  return { url: url.href, sha256: digest ?? sha256(module) };
}

function parseDigest(text: string): string {
  const hex = text.toLowerCase().replace(/^sha256:/, "");
  if (/^[0-9a-f]{64}$/.test(hex)) return hex;
  throw new UserError(`"${text}" is not a SHA-256 digest of 64 hexadecimal digits.`);
}
