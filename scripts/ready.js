/**
 * Installs and builds whatever is missing or out of date, so that `npm test` and `npm run demo` work on a fresh
 * clone. It runs before anything is installed, so it is plain JavaScript with no dependencies.
 *
 *   node scripts/ready.js [filter] [command]     (default: both)
 */
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const STAMPS = "node_modules/.cache/buckstop";
const MODULE = join("dist", "buckstop.wasm");

const TARGETS = {
  filter: {
    inputs: ["assembly", "asconfig.json", "scripts/inline.js", "package.json", "package-lock.json"],
    outputs: () => filesIn(MODULE),
  },
  command: {
    inputs: ["src", "tsconfig.json", "package.json", "package-lock.json"],
    outputs: () => filesIn("dist").filter((path) => /\.(js|d\.ts)$/.test(path)),
  },
};

function filesIn(path) {
  if (!existsSync(path)) return [];
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path)
    .sort()
    .flatMap((name) => filesIn(join(path, name)));
}

/** Output goes to standard error, since the caller's standard output may be piped. */
function npm(...args) {
  const { status, error } = spawnSync("npm", args, {
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  });
  if (status === 0) return;
  console.error(`"npm ${args.join(" ")}" failed${error ? `: ${error.message}` : "."}`);
  process.exit(status ?? 1);
}

function lockedPackages(lockFile) {
  return existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, "utf8")).packages : {};
}

function isInstalled() {
  const installed = lockedPackages("node_modules/.package-lock.json");
  return Object.entries(lockedPackages("package-lock.json")).every(
    ([path, { version, optional }]) => path === "" || optional || installed[path]?.version === version,
  );
}

/** Covers the outputs too, so that one that was deleted or overwritten is built again. */
function fingerprint({ inputs, outputs }) {
  const hash = createHash("sha256");
  for (const path of [...inputs.flatMap(filesIn), ...outputs()])
    hash.update(`\0${path}\0`).update(readFileSync(path));
  return hash.digest("hex");
}

function build(name) {
  const target = TARGETS[name];
  const stamp = join(STAMPS, name);
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === fingerprint(target)) return;

  console.error(`Building the ${name}...`);
  // The output of a source file that is gone would otherwise be packed. The module stays, for whatever is using it.
  for (const path of target.outputs()) if (path !== MODULE) rmSync(path);
  npm("run", "--silent", `build:${name}`);
  mkdirSync(STAMPS, { recursive: true });
  writeFileSync(stamp, fingerprint(target));
}

if (!isInstalled()) {
  console.error("Installing dependencies...");
  // `npm install --global GIT_URL` runs this script, and hands its own flags down.
  const here = ["--global=false", "--prefix=.", "--dry-run=false"];
  // Without --ignore-scripts, `prepare` would start this script again.
  npm("ci", ...here, "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund");
}
const wanted = process.argv.slice(2);
for (const name of wanted.length > 0 ? wanted : Object.keys(TARGETS)) build(name);
