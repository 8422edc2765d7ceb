import { spawn } from "node:child_process";

const MAX_LOG_LENGTH = 4 * 1024 * 1024;

/**
 * A shell runs the command and reads a pipe from us. However this process ends, SIGKILL included, the kernel
 * closes the pipe, and the shell ends the command and removes its folder.
 */
const TETHER = `
signal=$1 folder=$2; shift 2
exec 3<&0
"$@" </dev/null 3<&- & child=$!
{ read -r _ <&3; kill -s "$signal" "$child"; } >/dev/null 2>&1 & watcher=$!
trap 'kill -s "$signal" "$child"; wait "$child"' HUP INT TERM
wait "$child" 2>/dev/null
kill "$watcher" 2>/dev/null
rm -rf "$folder"
`;

/** A process that cannot outlive this one. */
export interface Tethered {
  readonly running: boolean;
  /** What it has written to standard output and standard error. */
  log(): string;
  /** Resolves when the process and its folder are gone. */
  stop(): Promise<void>;
}

/** Runs a command. `folder` is removed when the command ends. */
export function spawnTethered(command: string[], folder: string, signal: "KILL" | "TERM"): Tethered {
  // In a session of its own, so that Ctrl-C does not end the shell before it has cleaned up.
  const shell = spawn("/bin/sh", ["-c", TETHER, "buckstop-tether", signal, folder, ...command], {
    detached: true,
  });
  let log = "";
  let running = true;
  const append = (text: string): void => void (log = (log + text).slice(-MAX_LOG_LENGTH));
  for (const stream of [shell.stdout, shell.stderr]) stream.setEncoding("utf8").on("data", append);
  shell.on("error", (error) => append(error.message));
  const closed = new Promise<void>((resolve) =>
    shell.on("close", () => {
      running = false;
      resolve();
    }),
  );
  return {
    get running() {
      return running;
    },
    log: () => log,
    stop: () => {
      shell.stdin.destroy();
      return closed;
    },
  };
}
