/**
 * A Podman of the tests' own, with its storage in a scratch folder and an image made from the pinned Envoy. It is
 * rootless or rootful, whoever runs the tests: root steps down to `nobody`, and another user steps up by sudo.
 */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { findEnvoy, findProgram } from "../../src/drill/envoy/find.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { packagePath } from "../../src/package.ts";

export const IMAGE = "localhost/envoy:pinned";

/** Nothing here needs systemd, FUSE or limits higher than a process has already. */
const CONFIG = {
  "containers.conf": `
    [containers]
    default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
    [engine]
    runtime = "runc"
    cgroup_manager = "cgroupfs"
    events_logger = "file"
    tmp_dir = "FOLDER/libpod"
    [network]
    network_backend = "netavark"
    network_config_dir = "FOLDER/networks"`,
  "storage.conf": `
    [storage]
    driver = "vfs"
    graphroot = "FOLDER/storage"
    rootless_storage_path = "FOLDER/storage"
    runroot = "FOLDER/run/storage"`,
};

/** Makes an image of the folder `root` and one program, with the libraries that the program needs. */
export const importImage = (name: string, program: string, flags = "") => `
  mkdir -p root/usr/bin root/tmp && cp ${program} root/usr/bin
  cp -L --parents $(ldd ${program} | grep -o '/[^ ]*') root
  tar -c --owner=0 --group=0 -C root . | podman import --quiet ${flags} - ${name}
  rm -r root`;

const run = promisify(execFile);
const isRoot = process.getuid!() === 0;
const AS_ROOT = isRoot ? [] : ["sudo", "-n"];
const AS_USER = isRoot ? ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] : [];

/** Another user may not be able to read the work tree, or to reach Node and Envoy. */
async function copyPrograms(folder: string) {
  const read = (name: string) => JSON.parse(readFileSync(packagePath(name), "utf8"));
  const dependencies = Object.entries<any>(read("package-lock.json").packages)
    .filter(([path, { dev, optional }]) => path && !dev && !optional)
    .map(([path]) => path);
  const files = ["package.json", ...read("package.json").files, ...dependencies];
  await run("cp", ["-rL", "--parents", ...files, folder], { cwd: packagePath(".") });
  await run("install", ["-D", await findEnvoy(), `${folder}/bin/envoy`]);
  await run("install", [process.execPath, `${folder}/bin/node`]);
  // Only these, so that a test never finds the machine's own Docker.
  for (const name of ["podman", "runc", "conmon", "newuidmap", "newgidmap", "rm"]) {
    const path = findProgram(name);
    if (!path) throw new Error(`These tests need ${name} on PATH.`);
    await run("ln", ["-s", path, `${folder}/bin`]);
  }
}

export type Podman = Awaited<ReturnType<typeof startPodman>>;

export async function startPodman(isRootless: boolean) {
  const folder = mkdtempSync(join(tmpdir(), "podman-"));
  for (const [name, text] of Object.entries(CONFIG))
    writeFileSync(join(folder, name), text.replaceAll("FOLDER", folder));
  await copyPrograms(folder);
  if (isRootless && isRoot) await run("chown", ["-hR", "nobody:nogroup", folder]);

  const prefix = [
    ...(isRootless ? AS_USER : AS_ROOT),
    ...["env", "-i", `PATH=${folder}/bin:/usr/sbin:/usr/bin`, `HOME=${folder}`, `TMPDIR=${folder}/tmp`],
    `XDG_RUNTIME_DIR=${folder}/run`,
    `CONTAINERS_CONF=${folder}/containers.conf`,
    `CONTAINERS_STORAGE_CONF=${folder}/storage.conf`,
    `DOCKER_HOST=unix://${folder}/socket`,
    `BUCKSTOP_ENVOY_IMAGE=${IMAGE}`,
  ];
  const shell = (script: string) => [prefix[0]!, [...prefix.slice(1), "sh", "-ec", script]] as const;
  const sh = async (script: string) => (await run(...shell(script), { cwd: folder })).stdout.trim();
  /** In a process group of its own, as a terminal would start it. */
  const start = (script: string) => spawn(...shell(script), { cwd: folder, detached: true, stdio: "ignore" });
  await sh(`mkdir run tmp; ${importImage(IMAGE, "bin/envoy")}`);

  let service: Promise<unknown> | undefined;
  return {
    folder,
    sh,
    start,
    containers: async () => (await sh("podman ps --all --format {{.State}}")).split("\n").filter(Boolean),

    /** From now on the command finds Docker's own client, which speaks to this Podman. */
    async serveDocker() {
      const docker = findProgram("docker");
      if (!docker) throw new Error("This test needs the docker command on PATH.");
      await run("install", [docker, `${folder}/bin/docker`]);
      service = once(
        start("echo $$ > service.pid; exec podman system service --time 0 $DOCKER_HOST"),
        "exit",
      );
      await waitFor("Podman's service", () => sh("docker version").catch(() => undefined));
    },

    async stop() {
      if (service) await Promise.all([sh("kill $(cat service.pid)"), service]);
      // `migrate` ends the process that holds a rootless Podman's namespaces.
      await sh(`podman rm --all --force; podman system migrate; chmod -R u+w storage; rm -rf '${folder}'`);
    },
  };
}
