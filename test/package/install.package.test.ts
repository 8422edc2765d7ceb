import { execFile } from "node:child_process";
import { appendFileSync, cpSync, existsSync, mkdirSync, mkdtempSync } from "node:fs";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { packagePath, VERSION } from "../../src/package.ts";
import { serve } from "../support/http.ts";

const scratch = mkdtempSync(join(tmpdir(), "buckstop-package-"));
const origin = join(scratch, "origin");
const clone = join(scratch, "a fresh clone");
const release = join(scratch, "release", "files");
const tarball = join(release, `buckstop-${VERSION}.tgz`);
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** A user's shell: nothing of the `npm run` that started this suite, and none of its tools on PATH. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(?!config_(registry|cache)$)|NODE_ENV|VITEST)/.test(name),
    ),
  ),
  PATH: process.env
    .PATH!.split(":")
    .filter((folder) => !folder.endsWith("node_modules/.bin"))
    .join(":"),
};

async function run(cwd: string, command: string, ...args: string[]) {
  try {
    return await promisify(execFile)(command, args, { cwd, env, maxBuffer: 64 * 1024 * 1024 });
  } catch (error: any) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
  }
}

const moduleIn = (folder: string) => readFileSync(join(folder, "dist/buckstop.wasm"));
const DEMO_TABLE = /without buckstop +with buckstop/;

beforeAll(async () => {
  // The work tree as a repository of its own, so that changes are tested before they are committed.
  const root = packagePath(".");
  const { stdout } = await run(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const path of stdout.split("\0").filter((path) => path && existsSync(join(root, path)))) {
    cpSync(join(root, path), join(origin, path));
  }
  const identity = [
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.com",
    "-c",
    "commit.gpgSign=false",
  ];
  await run(origin, "git", "init", "--quiet");
  await run(origin, "git", "add", "--all");
  await run(origin, "git", ...identity, "commit", "--quiet", "--no-verify", "--message=Copy");
  await run(scratch, "git", "clone", "--quiet", origin, clone);
});

describe("a fresh clone", () => {
  const ready = async () => (await run(clone, "node", "scripts/ready.js")).stderr;

  test("runs the demo with one command, and stays clean", async () => {
    expect((await run(clone, "npm", "run", "demo")).stdout).toMatch(DEMO_TABLE);
    expect((await run(clone, "git", "status", "--porcelain")).stdout).toBe("");
  });

  test("builds again only what has changed", async () => {
    const built = statSync(join(clone, "dist/buckstop.wasm")).mtimeMs;
    expect(await ready()).toBe("");
    writeFileSync(join(clone, "dist/stale.js"), "");
    appendFileSync(join(clone, "src/errors.ts"), "\n");
    expect(await ready()).toBe("Building the command...\n");
    expect(existsSync(join(clone, "dist/stale.js"))).toBe(false);
    expect(statSync(join(clone, "dist/buckstop.wasm")).mtimeMs).toBe(built);
  });

  test("runs tests with one command, and builds the same module and image in another folder", async () => {
    const { stdout } = await run(origin, "npm", "test", "--", "test/fleet/edges.test.ts");
    expect(stdout).toMatch(/\d+ passed/);
    expect(moduleIn(origin).equals(moduleIn(clone))).toBe(true);
    const digestOf = async (folder: string, name: string) => {
      const module = ["--module", join(folder, "dist/buckstop.wasm")];
      return (await run(clone, "node", "dist/cli/main.js", "image", join(scratch, name), ...module)).stdout;
    };
    expect(await digestOf(origin, "one")).toBe(await digestOf(clone, "two"));
  });

  test("gathers a release whose checksums hold", async () => {
    const { stdout } = await run(clone, "npm", "run", "--silent", "release", join(release, ".."));
    expect(stdout).toMatch(/^sha256:[0-9a-f]{64}\n$/);
    expect((await run(release, "shasum", "--algorithm=256", "--check", "SHA256SUMS")).stdout).toBe(
      `buckstop-${VERSION}.cdx.json: OK\nbuckstop-${VERSION}.tgz: OK\nbuckstop.wasm: OK\n`,
    );
    const { components } = JSON.parse(readFileSync(join(release, `buckstop-${VERSION}.cdx.json`), "utf8"));
    expect(components.map(({ name }: any) => name)).toEqual(
      expect.arrayContaining(["assemblyscript", "yaml"]),
    );
    expect(readFileSync(join(clone, "assembly/version.ts"), "utf8")).toContain(`"${VERSION}"`);
  });
});

const CONSUMER = `
import { type DrillResult, modelRunner, resolveScenario, runDrill, type ScenarioFile } from "buckstop";

const file: ScenarioFile = {
  defaults: { retries: 1 },
  filter: { preset: "ownership" },
  services: { A: { calls: ["B"] }, B: { calls: ["C"] }, C: {} },
  faults: [{ service: "C", errors: 1 }],
};
const result: DrillResult = await runDrill(resolveScenario(file), modelRunner());
// @ts-expect-error This would compile if the types had decayed to any.
result.variants[0].noSuchField;
console.log(result.variants.map(({ overall }) => overall.services.C.load).join());
`;

describe("installed into a project", () => {
  const folder = join(scratch, "project");
  const buckstop = async (...args: string[]) =>
    (await run(folder, "node_modules/.bin/buckstop", ...args)).stdout;

  beforeAll(async () => {
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), '{ "private": true, "type": "module" }');
    await run(folder, "npm", "install", tarball, "@types/node@20");
  });

  test("render embeds the module that the clone built", async () => {
    expect(await buckstop("render", "istio", "--json")).toContain(moduleIn(clone).toString("base64"));
  });

  test("assess reads a graph and writes its report", async () => {
    const calls = [
      ["web", "cart"],
      ["cart", "db"],
    ].map(([parent, child]) => ({ parent, child, callCount: 10 }));
    writeFileSync(join(folder, "graph.json"), JSON.stringify(calls));
    expect(await buckstop("assess", "graph.json", "--report", "report.html")).toMatch(/^db +2 +1 +4x +1.1x/m);
    expect(readFileSync(join(folder, "report.html"), "utf8")).toContain("cart");
  });

  test("the library imports with its types", async () => {
    writeFileSync(join(folder, "main.ts"), CONSUMER);
    const flags = ["--strict", "--module", "nodenext", "--target", "es2023", "--types", "node"];
    await run(folder, packagePath("node_modules/.bin/tsc"), ...flags, "main.ts");
    expect((await run(folder, "node", "main.js")).stdout).toBe("4,2\n");
  });
});

describe("the commands in docs/install.md", () => {
  const VERSIONS = ["11.19.1", "12.2.3"];
  const [fromRelease, fromGit] = readFileSync(packagePath("docs/install.md"), "utf8").match(
    /^npm install .*/gm,
  )!;

  /** Resolves to what the installed command renders. */
  async function follow(version: string, command: string, variable: string) {
    const prefix = mkdtempSync(join(scratch, "prefix-"));
    const script = `export ${variable} npm_config_prefix="$PWD"; ${command} >&2; bin/buckstop render istio --json`;
    return (await run(prefix, "npx", "--yes", `--package=npm@${version}`, "--", "sh", "-ec", script)).stdout;
  }

  test.each(VERSIONS)("install a release from its URL, on npm %s", async (version) => {
    const port = await serve((_request, response) => response.end(readFileSync(tarball)));
    const rendered = await follow(version, fromRelease, `TARBALL_URL=http://127.0.0.1:${port}/buckstop.tgz`);
    expect(rendered).toContain(moduleIn(clone).toString("base64"));
  });

  test.concurrent.each(VERSIONS)("install from git, on npm %s", async (version) => {
    const rendered = await follow(version, fromGit!, `GIT_URL=${pathToFileURL(origin).href}`);
    expect(rendered).toContain(moduleIn(clone).toString("base64"));
  });
});

describe("installed globally", () => {
  const prefix = join(scratch, "global");
  const folder = join(scratch, "elsewhere");
  const installed = join(prefix, "lib/node_modules/buckstop");
  /** Gives what a script printed, and last its exit code. */
  const shell = async (script: string) => {
    const setup = 'export PATH="$0/bin:$PATH"; exec 2>&1; set -o pipefail';
    return (await run(folder, "bash", "-c", `${setup}; (${script}); echo "exit $?"`, prefix)).stdout;
  };

  beforeAll(async () => {
    mkdirSync(folder);
    writeFileSync(join(folder, "graph.json"), '[{ "parent": "web", "child": "cart" }]');
    await run(folder, "npm", "install", "--global", `--prefix=${prefix}`, tarball);
  });

  test("demo runs", async () => {
    expect(await shell("buckstop demo --runner model")).toMatch(DEMO_TABLE);
  });

  test("drill lists the shipped scenarios, and runs one by its name", async () => {
    const list = await shell("buckstop drill --list");
    for (const file of readdirSync(join(installed, "scenarios")).filter((name) => name.endsWith(".yaml"))) {
      expect(list).toMatch(new RegExp(`^${file.replace(".yaml", "")} `, "m"));
    }
    expect(await shell("buckstop drill chain --runner model")).toMatch(/served[^]*exit 0\n$/);
  });

  test("every page that the command points to is there", () => {
    const scripts = readdirSync(join(installed, "dist"), { recursive: true, encoding: "utf8" }).filter(
      (name) => name.endsWith(".js"),
    );
    const pages = scripts.flatMap(
      (name) => readFileSync(join(installed, "dist", name), "utf8").match(/docs\/[\w-]+\.md/g) ?? [],
    );
    expect(pages.length).toBeGreaterThan(0);
    expect(pages.filter((page) => !existsSync(join(installed, page)))).toEqual([]);
  });

  describe.runIf(process.platform === "linux")("one line, and no stack trace, for", () => {
    test.each([
      ["a full disk", "buckstop render envoy > /dev/full", "standard output: no space left"],
      [
        "output that is cut short",
        "ulimit -f 1; buckstop render envoy > cut.yaml",
        "standard output: larger than",
      ],
      ["a closed pipe", "exec 3> >(true); wait $!; buckstop render envoy >&3", "standard output: closed"],
      [
        "too little address space for the filter",
        "ulimit -v 4000000; buckstop render envoy",
        "too little address space",
      ],
      [
        "too little address space for fetch",
        "ulimit -v 4000000; buckstop status 127.0.0.1:$PORT",
        "too little address space",
      ],
      [
        "a report that is cut short",
        "ulimit -f 8; buckstop assess graph.json --report cut.html",
        "cut.html: larger than",
      ],
      ["an image that is cut short", "ulimit -f 8; buckstop image cut", "cut: larger than"],
    ])("%s", async (_, script, message) => {
      const port = await serve((_request, response) => response.end());
      expect(await shell(`PORT=${port}; ${script}`)).toMatch(
        new RegExp(`^buckstop: ${message}.*\nexit 2\n$`),
      );
      expect(readdirSync(folder).filter((name) => !["graph.json", "cut.yaml"].includes(name))).toEqual([]);
    });

    test("nothing, once the advice on address space is taken", async () => {
      const script = "ulimit -v 4000000; NODE_OPTIONS=--disable-wasm-trap-handler buckstop render envoy";
      expect(await shell(script)).toMatch(/exit 0\n$/);
    });
  });

  test.runIf(process.platform === "linux")("assess gives its figures without WebAssembly", async () => {
    expect(await shell("ulimit -v 4000000; buckstop assess graph.json")).toMatch(
      /Requests served: not measured[^]*exit 0\n$/,
    );
  });
});
