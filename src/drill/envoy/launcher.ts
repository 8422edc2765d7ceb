import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { UserError } from "../../errors.ts";
import { DEFAULT_ENVOY_VERSION } from "./fetch.ts";
import { envoyVersion, findEnvoy, findProgram, type FindOptions } from "./find.ts";

/** The files that an Envoy uses. */
export interface Files {
  folder: string;
  readOnly: string[];
}

/** A way to run Envoy. */
export interface Launcher {
  /** For people: "Envoy 1.40.2". */
  name: string;
  command(args: string[], files: Files): string[];
  /** The signal that ends the command, and Envoy with it. */
  stopSignal: "KILL" | "TERM";
}

export async function localLauncher(options?: FindOptions): Promise<Launcher> {
  const path = await findEnvoy(options);
  return {
    name: `Envoy ${await envoyVersion(path)}`,
    command: (args) => [path, ...args],
    stopSignal: "KILL",
  };
}

export function envoyImage(): string {
  const version = process.env.BUCKSTOP_ENVOY_VERSION || DEFAULT_ENVOY_VERSION;
  return process.env.BUCKSTOP_ENVOY_IMAGE || `envoyproxy/envoy:v${version}`;
}

/** The official image, on the host's network and with files at the host's paths, so that no config differs. */
export async function dockerLauncher({ onFetch }: FindOptions = {}): Promise<Launcher> {
  const docker = findProgram("docker");
  if (!docker) throw new UserError("--runner docker needs the docker command on PATH.");
  const image = envoyImage();
  const run = promisify(execFile);
  try {
    await run(docker, ["image", "inspect", image]).catch(() => {
      onFetch?.(`Pulling ${image}`);
      return run(docker, ["pull", "--quiet", image]);
    });
  } catch (error) {
    throw new UserError(`docker cannot pull ${image}: ${(error as { stderr: string }).stderr.trim()}`);
  }
  return {
    name: `${image} in Docker`,
    command: (args, { folder, readOnly }) => [
      ...[
        docker,
        "run",
        "--rm",
        "--init",
        "--network=host",
        `--user=${process.getuid!()}:${process.getgid!()}`,
      ],
      `--volume=${folder}:${folder}`,
      ...readOnly.map((file) => `--volume=${file}:${file}:ro`),
      ...["--entrypoint=envoy", image, ...args],
    ],
    // The client passes TERM on. KILL would end the client and leave the container.
    stopSignal: "TERM",
  };
}

let shared: Promise<Launcher> | undefined;

/** Docker if $BUCKSTOP_RUNNER says so, else the local Envoy. Looked for once. */
export function defaultLauncher(): Promise<Launcher> {
  return (shared ??= process.env.BUCKSTOP_RUNNER === "docker" ? dockerLauncher() : localLauncher());
}
