import { execFileSync, spawnSync } from "node:child_process";
import {
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { refuseToOverwrite, writeFolderWhole, writeWhole } from "../../src/io/files.ts";
import { packagePath } from "../../src/package.ts";
import { scratchFolder } from "../support/cli.ts";

function folderWithFile() {
  const folder = scratchFolder();
  const file = join(folder, "file");
  writeFileSync(file, "old", { mode: 0o600 });
  return { folder, file, other: join(folder, "other") };
}

describe("an output is refused", () => {
  test.each([
    ["a symbolic link", symlinkSync],
    ["a hard link", linkSync],
  ])("that is %s to an input", (_, link) => {
    const { file, other } = folderWithFile();
    link(file, other);
    expect(() => refuseToOverwrite([other], [file])).toThrow(`${other}: is an input (${file})`);
  });

  test("that is another output, though neither exists yet", () => {
    const { folder, other } = folderWithFile();
    expect(() => refuseToOverwrite([other, `${folder}/./other`], [])).toThrow("two outputs");
  });

  test("but not an older output, or a device", () => {
    const { file, other } = folderWithFile();
    expect(() => refuseToOverwrite([file, undefined, "/dev/null"], [other, "/dev/null"])).not.toThrow();
  });
});

test("a file is replaced through its link, and stays private", async () => {
  const { file, other } = folderWithFile();
  symlinkSync(file, other);
  await writeWhole(other, "new");
  expect(readFileSync(file, "utf8")).toBe("new");
  expect(lstatSync(other).isSymbolicLink()).toBe(true);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test("a pipe is written to, not replaced", async () => {
  const { other } = folderWithFile();
  execFileSync("mkfifo", [other]);
  const [text] = await Promise.all([readFile(other, "utf8"), writeWhole(other, "new")]);
  expect(text).toBe("new");
  expect(statSync(other).isFIFO()).toBe(true);
});

test("a write that fails halfway leaves the old file, and nothing else", () => {
  const { folder, file } = folderWithFile();
  const script = `import(process.argv[1]).then((files) => files.writeWhole(process.argv[2], "x".repeat(2 ** 23)))`;
  const node = [
    process.execPath,
    "--import",
    import.meta.resolve("tsx"),
    "-e",
    script,
    packagePath("src/io/files.ts"),
    file,
  ];
  const { stderr } = spawnSync("bash", ["-c", 'ulimit -f 1024; exec "$@"', "-", ...node], {
    encoding: "utf8",
  });
  expect(stderr).toContain(`${file}: larger than a file may be here`);
  expect(readFileSync(file, "utf8")).toBe("old");
  expect(readdirSync(folder)).toEqual(["file"]);
});

test("a folder gets all of its files or none", async () => {
  const { folder, file } = folderWithFile();
  mkdirSync(join(folder, "taken"));
  const files: [string, string][] = [
    ["a/b/new", "new"],
    ["file", "new"],
  ];
  await expect(writeFolderWhole(folder, [...files, ["taken", ""]])).rejects.toThrow("is a folder");
  expect(readdirSync(folder).sort()).toEqual(["file", "taken"]);
  expect(readFileSync(file, "utf8")).toBe("old");

  await writeFolderWhole(folder, files);
  expect(files.map(([name]) => readFileSync(join(folder, name), "utf8"))).toEqual(["new", "new"]);
});
