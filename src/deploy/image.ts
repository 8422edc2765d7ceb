import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { UserError } from "../errors.ts";
import { versionOf } from "../filter/module-file.ts";
import { refuseToOverwrite, writeFolderWhole } from "../io/files.ts";
import { fileError } from "../io/text.ts";
import { VERSION } from "../package.ts";

/** An OCI image layout. */
export interface Image {
  /** Of the manifest, as `sha256:...`. */
  digest: string;
  tag: string;
  /** By path within the layout. */
  files: Map<string, Uint8Array>;
}

const MEDIA = "application/vnd.oci.image";
const TAR_BLOCK = 512;
const DEFLATE_BLOCK = 0xffff;

export function sha256(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/**
 * The module as Istio takes it: an ordinary image whose one layer holds `plugin.wasm`. The digest depends
 * on the module alone, so `render` can pin an image that was built on another machine.
 */
export function buildImage(module: Uint8Array): Image {
  const version = versionOf(module) ?? VERSION;
  const files = new Map<string, Uint8Array>();
  const json = (value: object): Buffer => Buffer.from(JSON.stringify(value));
  const blob = (type: string, bytes: Uint8Array): { mediaType: string; digest: string; size: number } => {
    files.set(`blobs/sha256/${sha256(bytes)}`, bytes);
    return { mediaType: `${MEDIA}.${type}`, digest: `sha256:${sha256(bytes)}`, size: bytes.length };
  };

  const archive = tar("plugin.wasm", module);
  const rootfs = { type: "layers", diff_ids: [`sha256:${sha256(archive)}`] };
  const manifest = blob(
    "manifest.v1+json",
    json({
      schemaVersion: 2,
      mediaType: `${MEDIA}.manifest.v1+json`,
      config: blob("config.v1+json", json({ architecture: "wasm", os: "wasip1", config: {}, rootfs })),
      layers: [blob("layer.v1.tar+gzip", storedGzip(archive))],
      annotations: {
        "org.opencontainers.image.title": "buckstop",
        "org.opencontainers.image.version": version,
        "org.opencontainers.image.licenses": "Apache-2.0",
      },
    }),
  );
  const manifests = [{ ...manifest, annotations: { "org.opencontainers.image.ref.name": version } }];
  files.set("oci-layout", json({ imageLayoutVersion: "1.0.0" }));
  files.set("index.json", json({ schemaVersion: 2, mediaType: `${MEDIA}.index.v1+json`, manifests }));
  return { digest: manifest.digest, tag: version, files };
}

/** Writes into a new or empty folder, or over an image that this command wrote. `input` is the module's file. */
export async function writeImage(image: Image, folder: string, input?: string): Promise<void> {
  const outputs = [...image.files.keys()].map((path) => join(folder, path));
  refuseToOverwrite(outputs, [input]);
  const present = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT") return [];
    throw error.code === "ENOTDIR" ? new UserError(`${folder}: is not a folder`) : fileError(folder, error);
  });
  if (present.length > 0 && !(await holdsOwnImage(folder))) {
    throw new UserError(`${folder}: holds other files. Name a new or empty folder.`);
  }
  await writeFolderWhole(folder, image.files);
}

async function holdsOwnImage(folder: string): Promise<boolean> {
  const read = async (path: string): Promise<string> => readFile(join(folder, path), "utf8").catch(() => "");
  const digests = (await read("index.json")).match(/(?<=sha256:)[0-9a-f]{64}/g) ?? [];
  return digests.length === 1 && (await read(`blobs/sha256/${digests[0]}`)).includes('title":"buckstop"');
}

// The archive is written here, byte by byte and uncompressed, because the output of tar libraries and
// of zlib changes between their versions, and the digest would change with it.

function tar(name: string, content: Uint8Array): Buffer {
  const header = Buffer.alloc(TAR_BLOCK);
  const octal = (offset: number, digits: number, value: number): number =>
    header.write(`${value.toString(8).padStart(digits, "0")}\0`, offset);
  header.write(name, 0);
  octal(100, 7, 0o644); // mode
  octal(108, 7, 0); // owner
  octal(116, 7, 0); // group
  octal(124, 11, content.length);
  octal(136, 11, 0); // time
  header.write(" ".repeat(8), 148); // the checksum counts its own field as spaces
  header.write("0", 156); // a regular file
  header.write("ustar\x0000", 257);
  const checksum = header.reduce((sum, byte) => sum + byte, 0);
  octal(148, 6, checksum);
  const padding = (TAR_BLOCK - (content.length % TAR_BLOCK)) % TAR_BLOCK;
  return Buffer.concat([header, content, Buffer.alloc(padding + 2 * TAR_BLOCK)]);
}

function storedGzip(data: Buffer): Buffer {
  const parts: Buffer[] = [Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff])];
  for (let start = 0; start < data.length; start += DEFLATE_BLOCK) {
    const block = data.subarray(start, start + DEFLATE_BLOCK);
    const head = Buffer.alloc(5);
    head.writeUInt8(start + block.length === data.length ? 1 : 0); // whether it is the last
    head.writeUInt16LE(block.length, 1);
    head.writeUInt16LE(~block.length & 0xffff, 3);
    parts.push(head, block);
  }
  const tail = Buffer.alloc(8);
  tail.writeUInt32LE(crc32(data));
  tail.writeUInt32LE(data.length, 4);
  return Buffer.concat([...parts, tail]);
}
