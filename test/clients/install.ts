/** Builds each app in apps/ with its pinned libraries, once for each state of its sources, in the user's cache. */
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { packagePath } from "../../src/package.ts";
import { buildOnce, CACHE, GO_ENV, QUICK_BUILD } from "../support/go.ts";

const BUILDS = {
  go: `go build -buildvcs=false '${QUICK_BUILD}' -o app .`,
  java: `mvn -q -B org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory=lib -Dmdep.stripVersion
         mv lib/opentelemetry-javaagent.jar .
         javac -cp 'lib/*' App.java`,
  node: "npm ci --global=false --prefix=. --ignore-scripts --no-audit --no-fund",
  python: "python3 -m pip install --quiet --no-deps --only-binary=:all: --target lib -r requirements.txt",
};

export type Language = keyof typeof BUILDS;

function install(language: Language) {
  const sources = packagePath(`test/clients/apps/${language}`);
  const hash = createHash("sha256").update(BUILDS[language]);
  for (const name of readdirSync(sources).sort()) hash.update(name).update(readFileSync(join(sources, name)));
  return buildOnce(join(CACHE, `app-${language}-${hash.digest("hex").slice(0, 12)}`), (cwd) => {
    cpSync(sources, cwd, { recursive: true });
    return promisify(execFile)("sh", ["-ec", BUILDS[language]], { cwd, env: { ...process.env, ...GO_ENV } });
  });
}

/** Resolves to each app's folder. */
export async function installApps() {
  const languages = Object.keys(BUILDS) as Language[];
  const folders = await Promise.all(languages.map(async (language) => [language, await install(language)]));
  return Object.fromEntries(folders) as Record<Language, string>;
}
