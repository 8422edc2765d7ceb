/**
 * Starts each app with OpenTelemetry, without it, and once more for control runs, whose storms would slow the others.
 * One process serves many pods: a pod's sidecar tells it, in headers, which library to call with and where.
 */
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { spawnTethered, type Tethered } from "../../src/drill/envoy/tether.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { installApps, type Language } from "./install.ts";

/** Nothing is exported, and no cloud's metadata is looked up. */
const ENVIRONMENT = [
  `PATH=${process.env.PATH}`,
  `HOME=${process.env.HOME}`,
  ...["TRACES", "METRICS", "LOGS"].map((signal) => `OTEL_${signal}_EXPORTER=none`),
  "AWS_EC2_METADATA_DISABLED=true",
  "AWS_CONFIG_FILE=/dev/null",
  "AWS_SHARED_CREDENTIALS_FILE=/dev/null",
];

function commands({ go, java, node, python }: Record<Language, string>, isTraced: boolean) {
  const ifTraced = (...words: string[]) => (isTraced ? words : []);
  return {
    go: [...ifTraced("APP_TRACED=1"), `${go}/app`, "http"],
    grpc: [...ifTraced("APP_TRACED=1"), `${go}/app`, "grpc"],
    java: [
      ...["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dsun.net.httpserver.nodelay=true"],
      // The server would close idle connections, perhaps just as the sidecar uses one.
      ...["-Dsun.net.httpserver.idleInterval=3600", "-Dsun.net.httpserver.maxIdleConnections=10000"],
      ...ifTraced(`-javaagent:${java}/opentelemetry-javaagent.jar`),
      ...["-cp", `${java}:${java}/lib/*`, "App"],
    ],
    node: [process.execPath, ...ifTraced("--import", `${node}/tracing.js`), `${node}/app.js`],
    python: [
      `PYTHONPATH=${python}/lib`,
      ...ifTraced("python3", `${python}/lib/bin/opentelemetry-instrument`),
      ...["python3", `${python}/app.py`],
    ],
  };
}

export type App = keyof ReturnType<typeof commands>;

declare module "vitest" {
  interface ProvidedContext {
    appPorts: Record<"traced" | "untraced" | "control", Record<App, number>>;
  }
}

export default async function setUp(project: TestProject) {
  const folders = await installApps();
  const processes: Tethered[] = [];

  async function start([name, command]: [string, string[]]) {
    const folder = mkdtempSync(join(tmpdir(), "buckstop-app-"));
    const app = spawnTethered(["env", "-i", ...ENVIRONMENT, ...command], folder, "KILL");
    processes.push(app);
    const portOrError = () => {
      if (!app.running) throw new Error(`The ${name} app stopped:\n${app.log()}`);
      return /^port (\d+)\n/m.exec(app.log())?.[1];
    };
    return [name, Number(await waitFor(`the ${name} app`, portOrError, 180))];
  }
  const startAll = async (isTraced: boolean) =>
    Object.fromEntries(await Promise.all(Object.entries(commands(folders, isTraced)).map(start)));

  const [traced, untraced, control] = await Promise.all([true, false, false].map(startAll));
  project.provide("appPorts", { traced, untraced, control });
  return async () => void (await Promise.all(processes.map((app) => app.stop())));
}
