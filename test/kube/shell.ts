/** An operator's shell in the cluster, and the commands that the docs give them. */
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import { packagePath } from "../../src/package.ts";
import { runOnNode } from "./cluster.ts";

const PATIENCE_MS = 180_000;

/** Runs a script until its first command that fails. */
export const attempt = (script: string, input?: string) =>
  runOnNode(Number(process.env.BUCKSTOP_CLUSTER_PID), ["bash", "-eo", "pipefail", "-c", script], input);

/** Resolves to what the script printed. Rejects if it fails. */
export async function sh(script: string, input?: string) {
  const { code, stdout, stderr } = await attempt(script, input);
  if (code !== 0)
    throw new Error(`Exit code ${code} from:\n${script}\n\n${stdout.slice(-4000)}${stderr.slice(-4000)}`);
  return stdout;
}

export const json = async (script: string) => JSON.parse(await sh(script));

export const get = (url: string) => sh(`exec curl -fsS -m 200 '${url}'`);

export const apply = (...objects: (string | object)[]) =>
  sh(
    "kubectl apply -f -",
    objects.map((one) => (typeof one === "string" ? one : stringify(one))).join("\n---\n"),
  );

export const fixture = (name: string) => packagePath(`test/kube/fixtures/${name}`);

/** The `sh` blocks under a heading of a page in docs/. */
export function printed(page: string, heading: string) {
  const parts = readFileSync(packagePath(`docs/${page}.md`), "utf8").matchAll(
    /^```(\w*)\n([^]*?)^```$|^#+ (.*)$/gm,
  );
  const blocks: string[] = [];
  let current;
  for (const [, language, block, title] of parts) {
    current = title ?? current;
    if (current === heading && language === "sh") blocks.push(block!);
  }
  if (blocks.length === 0) throw new Error(`docs/${page}.md has no commands under "${heading}".`);
  return blocks;
}

/** Runs all that a section prints. */
export const follow = (page: string, heading: string) => sh(printed(page, heading).join(""));

/** Makes a script give these flags to every `buckstop render istio`. */
export const withRenderFlags = (flags: string, script: string) =>
  script.replaceAll("buckstop render istio", `$& ${flags}`);

/** Repeats until nothing is thrown. */
export async function eventually<T>(action: () => Promise<T>): Promise<T> {
  const deadline = performance.now() + PATIENCE_MS;
  for (; ; await sleep(300)) {
    try {
      return await action();
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
  }
}

/** The errors and warnings of `buckstop check`. */
export async function problemsIn(document: string): Promise<string[]> {
  const { stdout, stderr } = await attempt("buckstop check --json -", document);
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout)
    .findings.filter(({ severity }: any) => severity !== "info")
    .map(({ rule, message }: any) => `${rule}: ${message}`);
}
