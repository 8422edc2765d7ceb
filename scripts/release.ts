/** Gathers the files of a release in a new folder, by default release/. See docs/releasing.md. */
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { sha256 } from "../src/deploy/image.ts";
import { modulePath, packagePath, VERSION } from "../src/package.ts";

const folder = resolve(process.argv[2] ?? "release");
const files = join(folder, "files");

function run(command: string, ...args: string[]): Buffer {
  return execFileSync(command, args, {
    cwd: packagePath("."),
    stdio: ["ignore", "pipe", "inherit"],
    maxBuffer: Infinity,
  });
}

// Fails if the folder is there, so that no file of an earlier release gets a checksum in this one.
mkdirSync(folder);
mkdirSync(files);

run("npm", "pack", "--silent", "--pack-destination", files);
copyFileSync(modulePath(), join(files, "buckstop.wasm"));
// With the build's own dependencies: the compiler's runtime and the proxy-wasm SDK end up in the module.
const sbom = run("npm", "sbom", "--sbom-format=cyclonedx", "--package-lock-only", "--include=dev");
writeFileSync(join(files, `buckstop-${VERSION}.cdx.json`), sbom);

const sums = readdirSync(files).map((name) => `${sha256(readFileSync(join(files, name)))}  ${name}\n`);
writeFileSync(join(files, "SHA256SUMS"), sums.join(""));

process.stdout.write(run(process.execPath, "dist/cli/main.js", "image", join(folder, "image")));
