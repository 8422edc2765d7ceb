/** Containers on the host's network, under Docker or Podman, rootless or rootful. */
import { execFile } from "node:child_process";
import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { promisify } from "node:util";
import { messageOf, UserError } from "../../errors.ts";
import { findProgram } from "./find.ts";

/** Before this version, the "host" network of rootless Docker is one of its own. */
const ROOTLESS_HOST_NETWORK = "29.5";

/**
 * `run --rm` leaves its container behind if it is interrupted early. A shell delays a trap until the command in the
 * foreground has ended, so this one always learns what it must remove.
 */
const RUN_AND_REMOVE = `
engine=$1; shift
trap exit TERM
trap '[ -z "$id" ] || "$engine" rm --force --volumes "$id" >/dev/null; wait' EXIT
id=$("$engine" create "$@") || exit
"$engine" start "$id" >/dev/null || exit
"$engine" logs --follow "$id" &
wait $!
`;

export interface Engine {
  program: string;
  /** For people: "rootless Podman". */
  name: string;
  /** Make a container's process the same user on the host as this one. */
  userFlags: string[];
}

/** What `info` prints. */
interface Info {
  /** Only from Podman's own command. */
  host?: { security: { rootless: boolean } };
  ServerVersion?: string;
  SecurityOptions?: string[] | null;
  DockerRootDir?: string;
}

async function ask(program: string, args: string[], failure: string): Promise<string> {
  try {
    return (await promisify(execFile)(program, args)).stdout;
  } catch (error) {
    const said = (error as { stderr?: string }).stderr?.trim() || messageOf(error);
    throw new UserError(`${basename(program)} ${failure}: ${said}`);
  }
}

/** An old Podman does not tell Docker's client that it is rootless. But then its storage is this user's. */
async function isOwnFolder(path = ""): Promise<boolean> {
  const { uid } = await stat(path).catch(() => ({ uid: 0 }));
  return uid !== 0 && uid === process.getuid!();
}

export async function findEngine(): Promise<Engine> {
  const program = findProgram("docker") ?? findProgram("podman");
  if (!program) throw new UserError("--runner docker needs docker or podman on PATH.");
  const askEngine = (...args: string[]): Promise<string> => ask(program, args, "cannot reach its engine");
  const info = JSON.parse(await askEngine("info", "--format", "{{json .}}")) as Info;
  const has = (option: string): boolean => info.SecurityOptions?.includes(`name=${option}`) ?? false;
  // A `docker` may be Podman's command, or speak to Podman's service.
  const name = (await askEngine("version")).includes("Podman") ? "Podman" : "Docker";

  if (!(info.host?.security.rootless || has("rootless") || (await isOwnFolder(info.DockerRootDir)))) {
    const user = `--user=${process.getuid!()}:${process.getgid!()}`;
    return { program, name, userFlags: has("userns") ? [user, "--userns=host"] : [user] };
  }
  const version = info.ServerVersion ?? "";
  if (name === "Docker" && version.localeCompare(ROOTLESS_HOST_NETWORK, "en", { numeric: true }) < 0) {
    throw new UserError(
      `Rootless Docker ${version} cannot put a container on the host's network. ` +
        `Use Docker ${ROOTLESS_HOST_NETWORK} or later, Podman, or --runner envoy.`,
    );
  }
  // A rootless engine maps the container's root to its own user.
  return { program, name: `rootless ${name}`, userFlags: ["--user=0:0"] };
}

export async function ensureImage(
  { program }: Engine,
  image: string,
  onPull?: (note: string) => void,
): Promise<void> {
  await ask(program, ["image", "inspect", image], "lacks the image").catch(() => {
    onPull?.(`Pulling ${image}`);
    return ask(program, ["pull", "--quiet", image], `cannot pull ${image}`);
  });
}

/** A command that runs a container until it gets SIGTERM, and then removes it. `args` go to `create`. */
export function containerCommand({ program, userFlags }: Engine, args: string[]): string[] {
  // Under SELinux a container could not otherwise read what we mount, unless we relabelled the user's files.
  const flags = ["--network=host", "--stop-signal=KILL", "--security-opt=label=disable", ...userFlags];
  return ["/bin/sh", "-c", RUN_AND_REMOVE, "buckstop-container", program, ...flags, ...args];
}
