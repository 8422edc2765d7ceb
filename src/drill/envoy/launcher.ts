import { containerCommand, ensureImage, findEngine } from "./container.ts";
import { DEFAULT_ENVOY_VERSION } from "./fetch.ts";
import { envoyVersion, findEnvoy, type FindOptions } from "./find.ts";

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
  return process.env.BUCKSTOP_ENVOY_IMAGE || `docker.io/envoyproxy/envoy:v${version}`;
}

/** The official image, in Docker or Podman. */
export async function dockerLauncher({ onFetch }: FindOptions = {}): Promise<Launcher> {
  const engine = await findEngine();
  const image = envoyImage();
  await ensureImage(engine, image, onFetch);
  return {
    name: `${image} in ${engine.name}`,
    // Files are at the host's paths, so that no config differs.
    command: (args, { folder, readOnly }) =>
      containerCommand(engine, [
        `--volume=${folder}:${folder}`,
        ...readOnly.map((file) => `--volume=${file}:${file}:ro`),
        ...["--entrypoint=envoy", image, ...args],
      ]),
    stopSignal: "TERM",
  };
}

let shared: Promise<Launcher> | undefined;

/** A container if $BUCKSTOP_RUNNER says so, else the local Envoy. Looked for once. */
export function defaultLauncher(): Promise<Launcher> {
  return (shared ??= process.env.BUCKSTOP_RUNNER === "docker" ? dockerLauncher() : localLauncher());
}
