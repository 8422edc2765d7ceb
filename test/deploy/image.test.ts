import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { buildImage, sha256, writeImage } from "../../src/deploy/image.ts";
import { readModule } from "../../src/filter/module-file.ts";
import { modulePath, packagePath } from "../../src/package.ts";
import { buckstop, COMMAND, scratchFolder } from "../support/cli.ts";
import { MODULE_0_2_0 } from "../support/released.ts";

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

test("an earlier release's module gives the image that it published, which installs pin", () => {
  expect(buildImage(readFileSync(MODULE_0_2_0))).toMatchObject({
    tag: "0.2.0",
    digest: "sha256:2a7226e9ed499392a32f9e301469f8915c1ee0358bda0ce8fb3be4b836f80338",
  });
});

test("image does not overwrite its module, even through a link", async () => {
  const [folder, module] = [scratchFolder(), join(scratchFolder(), "mine.wasm")];
  await writeImage(buildImage(MODULE), folder);
  writeFileSync(module, MODULE);
  rmSync(join(folder, "oci-layout"));
  symlinkSync(module, join(folder, "oci-layout"));
  const { code, stderr } = await buckstop(["image", folder, "--module", module]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("is an input")]);
  await expect(writeImage(buildImage(MODULE), module, module)).rejects.toThrow("is not a folder");
  expect(readFileSync(module).equals(MODULE)).toBe(true);
});

test("an image that cannot be written leaves no files, and the earlier image as it was", async () => {
  const [parent, earlier] = [scratchFolder(), scratchFolder()];
  await writeImage(buildImage(Buffer.from("earlier")), earlier);
  const listing = () => readdirSync(earlier, { recursive: true }).sort();
  const before = listing();
  // The small files fit under this limit, and the layer does not.
  const limited = ["-c", 'ulimit -f 16; exec "$@"', "sh", process.execPath, ...COMMAND, "image"];

  for (const folder of [join(parent, "new/image"), earlier]) {
    const env = { ...process.env, TSX_DISABLE_CACHE: "1" };
    const { status, stderr } = spawnSync("sh", [...limited, folder], { encoding: "utf8", env });
    expect([status, stderr]).toEqual([2, expect.stringContaining(folder)]);
  }
  expect(readdirSync(parent)).toEqual([]);
  expect(listing()).toEqual(before);
  expect(unpack((path) => readFileSync(join(earlier, path))).module.toString()).toBe("earlier");
});

test("a file that is no module is refused", async () => {
  await expect(readModule(packagePath("package.json"))).rejects.toThrow(
    "package.json: not a WebAssembly module",
  );
});
