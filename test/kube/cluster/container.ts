/** In place of the container runtime: a bubblewrap sandbox in the pod's network, kept running as its policy says. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, closeSync, openSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Image } from "./images.ts";
import { API_SERVICE_IP, CERTIFICATE, LOGS, podFolder, podKey, podNetwork } from "./layout.ts";
import { valueOf } from "./volumes.ts";

const RESTART_MS = 2000;
const PROBE_MS = 200;
const SANDBOX = [
  "--unshare-pid --as-pid-1 --unshare-uts --unshare-ipc --info-fd 3",
  "--ro-bind /usr /usr --tmpfs /usr/local --ro-bind /sys /sys",
  "--dir /etc --ro-bind /etc/alternatives /etc/alternatives",
  ...["bin", "sbin", "lib", "lib64"].map((name) => `--symlink usr/${name} /${name}`),
  "--proc /proc --dev /dev --chdir /",
  ...["/tmp", "/run", "/dev/shm"].map((path) => `--perms 1777 --tmpfs ${path}`),
].flatMap((flags) => flags.split(" "));

function environmentOf(pod: any, container: any) {
  const env: Record<string, string> = {
    PATH: "/usr/local/bin:/usr/sbin:/usr/bin",
    HOME: "/tmp",
    KUBERNETES_SERVICE_HOST: API_SERVICE_IP,
    KUBERNETES_SERVICE_PORT: "443",
    // Or Istio's programs look for a cloud's metadata server.
    CLOUD_PLATFORM: "none",
  };
  const substitute = (text: string) =>
    text.replaceAll(/\$\((\w+)\)/g, (written, name) => env[name] ?? written);
  for (const variable of container.env ?? [])
    env[variable.name] = variable.valueFrom
      ? valueOf(pod, variable.valueFrom)
      : substitute(variable.value ?? "");
  return { env, substitute };
}

function mountsOf(container: any, image: Image, folder: string) {
  const files = {
    ...image.files,
    "/etc/hosts": join(folder, "hosts"),
    "/etc/resolv.conf": join(folder, "resolv.conf"),
    "/etc/ssl/certs/ca-certificates.crt": CERTIFICATE,
  };
  const mounts = [
    ...Object.entries(files).map(([target, source]) => ["--ro-bind", source, target]),
    ...(container.volumeMounts ?? []).map(({ name, subPath = "", mountPath }: any) => [
      "--bind",
      join(folder, "volumes", name, subPath),
      mountPath,
    ]),
  ];
  // Outer folders first. bubblewrap would make a missing parent readable to root alone.
  return mounts
    .sort((one, other) => one[2].localeCompare(other[2]))
    .flatMap((mount) => ["--dir", join(mount[2], ".."), ...mount]);
}

export class Container {
  ready = false;
  exitCode: number | undefined;
  private startedAt: string | undefined;
  private starts = 0;
  private stopping = false;
  private current: { pid: Promise<number | undefined>; exited: Promise<number> } | undefined;

  constructor(
    private readonly pod: any,
    readonly spec: any,
    private readonly images: Record<string, Image>,
    private readonly onChange: () => void,
  ) {}

  private launch() {
    const { pod, spec } = this;
    const key = podKey(pod.metadata.namespace, pod.metadata.name);
    const image = this.images[basename(spec.image).replace(/[:@].*/, "")];
    if (!image) throw new Error(`Nothing stands in for the image ${spec.image}.`);
    const { env, substitute } = environmentOf(pod, spec);
    const { runAsUser: user = 0, runAsGroup: group = 0 } = {
      ...pod.spec.securityContext,
      ...spec.securityContext,
    };
    const command = [
      ...[`--net=${podNetwork(key)}`, "bwrap", ...SANDBOX, "--hostname", pod.metadata.name.slice(0, 63)],
      ...mountsOf(spec, image, podFolder(key)),
      ...["--clearenv", ...Object.entries(env).flatMap((variable) => ["--setenv", ...variable])],
      ...["setpriv", `--reuid=${user}`, `--regid=${group}`, "--clear-groups"],
      ...[...(spec.command ?? image.entrypoint), ...(spec.args ?? [])].map(substitute),
    ];

    const logPath = `${LOGS}/${key}_${spec.name}`;
    const log = openSync(logPath, "a");
    // Envoy opens /dev/stdout anew, as its own user.
    chmodSync(logPath, 0o666);
    const sandbox = spawn("nsenter", command, { stdio: ["ignore", log, log, "pipe"] });
    closeSync(log);
    const pid = json(sandbox.stdio[3] as Readable).then(
      ({ "child-pid": pid }: any) => (
        writeFileSync(join(podFolder(key), `${spec.name}.pid`), String(pid)),
        pid
      ),
      () => undefined,
    );
    return { pid, exited: once(sandbox, "exit").then(([code]) => code ?? 137) };
  }

  /** Only HTTP probes run, and only until they first pass. */
  private async passesProbe() {
    const probe = (this.spec.readinessProbe ?? this.spec.startupProbe)?.httpGet;
    if (!probe) return true;
    const port = this.spec.ports?.find(({ name }: any) => name === probe.port)?.containerPort ?? probe.port;
    try {
      const url = `http://${this.pod.status.podIP}:${port}${probe.path}`;
      const response = await fetch(url, { signal: AbortSignal.timeout(3000) });
      await response.arrayBuffer();
      return response.ok;
    } catch {
      return false;
    }
  }

  private update(change: Partial<Container>) {
    Object.assign(this, change);
    this.onChange();
  }

  /** Resolves when it will not be started again. */
  async run(restartPolicy: string) {
    while (!this.stopping) {
      this.current = this.launch();
      this.starts++;
      this.startedAt = new Date().toISOString();
      this.update({ exitCode: undefined });
      const exited = this.current.exited.then((exitCode) => this.update({ exitCode, ready: false }));
      while (this.exitCode === undefined && !(await this.passesProbe())) await sleep(PROBE_MS);
      this.update({ ready: this.exitCode === undefined });
      await exited;
      if (restartPolicy === "Never" || (restartPolicy === "OnFailure" && this.exitCode === 0)) return;
      await sleep(RESTART_MS);
    }
  }

  private async signal(name: NodeJS.Signals) {
    const pid = await this.current?.pid;
    try {
      if (pid && this.exitCode === undefined) process.kill(pid, name);
    } catch (error: any) {
      if (error.code !== "ESRCH") throw error;
    }
  }

  /** Runs the preStop hook, if there is one. */
  async prepareToStop() {
    this.stopping = true;
    const { sleep: pause, exec } = this.spec.lifecycle?.preStop ?? {};
    const pid = await this.current?.pid;
    if (!pid || this.exitCode !== undefined) return;
    if (pause) await sleep(1000 * pause.seconds);
    if (!exec) return;
    const { env } = environmentOf(this.pod, this.spec);
    await once(
      spawn("nsenter", ["--all", `--target=${pid}`, ...exec.command], { env, stdio: "ignore" }),
      "exit",
    );
  }

  async stop(signal: "SIGTERM" | "SIGKILL") {
    this.stopping = true;
    await this.signal(signal);
    await this.current?.exited;
  }

  get status() {
    const { exitCode, startedAt, ready } = this;
    const state =
      exitCode !== undefined
        ? { terminated: { exitCode } }
        : startedAt
          ? { running: { startedAt } }
          : { waiting: {} };
    const { name, image } = this.spec;
    return {
      name,
      image,
      imageID: "",
      state,
      ready,
      started: ready,
      restartCount: Math.max(0, this.starts - 1),
    };
  }
}
