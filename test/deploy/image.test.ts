import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { buildImage, sha256, writeImage } from "../../src/deploy/image.ts";
import { readModule } from "../../src/filter/module-file.ts";
import { modulePath, packagePath } from "../../src/package.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";

const MODULE = readFileSync(modulePath());

/** Follows the layout from its index to its layer, and holds each blob to its descriptor. */
function unpack(read: (path: string) => Uint8Array) {
  const blob = ({ digest, size }: any) => {
    const bytes = Buffer.from(read(`blobs/${digest.replace(":", "/")}`));
    expect([`sha256:${sha256(bytes)}`, bytes.length]).toEqual([digest, size]);
    return bytes;
  };
  const [descriptor] = JSON.parse(Buffer.from(read("index.json")).toString()).manifests;
  const { config, layers } = JSON.parse(blob(descriptor).toString());
  const input = gunzipSync(blob(layers[0]));
  expect(JSON.parse(blob(config).toString()).rootfs.diff_ids).toEqual([`sha256:${sha256(input)}`]);
  return { digest: descriptor.digest, module: execFileSync("tar", ["-xOf", "-", "plugin.wasm"], { input }) };
}

test("image writes a layout that holds the module, and prints its digest and how to push it", async () => {
  const folder = join(scratchFolder(), "my image");
  const { stdout, stderr } = await buckstop(["image", folder, "--reference", "example.com/mesh/filter:1"]);
  const { digest, module } = unpack((path) => readFileSync(join(folder, path)));
  expect(module.equals(MODULE)).toBe(true);
  expect(stdout).toBe(`${digest}\n`);
  expect(stderr).toContain(`crane push '${folder}' example.com/mesh/filter:1`);
  expect(stderr).toContain("oras cp --from-oci-layout");

  vi.setSystemTime("2031-01-01");
  expect(buildImage(MODULE).digest).toBe(digest);
  vi.useRealTimers();
});

test.each([1, 511, 512, 513, 64_000, 200_000])("a module of %i bytes comes out as it went in", (size) => {
  const bytes = Buffer.alloc(size, "wasm");
  const { files } = buildImage(bytes);
  expect(unpack((path) => files.get(path)!).module.equals(bytes)).toBe(true);
});

test("an image replaces an earlier one, but no other files", async () => {
  const [own, other] = [scratchFolder(), scratchFolder()];
  await writeImage(buildImage(Buffer.from("earlier")), own);
  await writeImage(buildImage(MODULE), own);
  expect(unpack((path) => readFileSync(join(own, path))).module.equals(MODULE)).toBe(true);

  writeFileSync(join(other, "index.json"), "mine");
  await expect(writeImage(buildImage(MODULE), other)).rejects.toThrow("holds other files");
  expect([readdirSync(other), readFileSync(join(other, "index.json"), "utf8")]).toEqual([
    ["index.json"],
    "mine",
  ]);
});

test("a file that is no module is refused", async () => {
  await expect(readModule(packagePath("package.json"))).rejects.toThrow(
    "package.json: not a WebAssembly module",
  );
});
