import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";
import { UserError } from "../../errors.ts";
import { socketAddress } from "../../filter/listener.ts";
import { parseExposition, type Sample } from "../../metrics/exposition.ts";
import { fetchText } from "../../io/http.ts";
import { LOOPBACK } from "../net/wire.ts";
import { DEFAULT_ENVOY_VERSION } from "./fetch.ts";
import { defaultLauncher, type Launcher } from "./launcher.ts";
import { spawnTethered, type Tethered } from "./tether.ts";
import { waitFor } from "./wait.ts";

export { LOOPBACK, socketAddress };

export interface EnvoyOptions {
  /** Worker threads. Default: 2. */
  workers?: number;
  /** Default: warn. */
  logLevel?: string;
  args?: string[];
  launcher?: Launcher;
}

/** A bootstrap, or a function that makes one, and perhaps files that it names, given the Envoy's own folder. */
export type Bootstrap = object | ((folder: string) => object);

interface ListenerStatuses {
  listener_statuses?: { name: string; local_address: { socket_address?: { port_value: number } } }[];
}

/** One running Envoy. */
export class Envoy {
  #ports = new Map<string, number>();

  private constructor(
    private readonly process: Tethered,
    /** For its config and logs. Removed when it stops. */
    readonly folder: string,
    /** HOST:PORT of the admin interface. */
    readonly admin: string,
  ) {}

  static async whenReady(process: Tethered, folder: string, adminFile: string): Promise<Envoy> {
    const whileRunning = <T>(
      probe: () => Promise<T | undefined | false> | T | undefined | false,
    ): Promise<T> =>
      waitFor("Envoy to start", () => {
        if (!process.running) throw startError(process.log());
        return probe();
      });
    const admin = await whileRunning(() => /^\S+:\d+$/.exec(readIfThere(adminFile))?.[0]);
    const envoy = new Envoy(process, folder, admin);
    await whileRunning(() => envoy.get("/ready").catch(() => undefined));
    await envoy.refreshPorts();
    return envoy;
  }

  /** The port that a listener was bound to. */
  port(listener: string): number {
    const port = this.#ports.get(listener);
    if (port === undefined) throw new Error(`Envoy has no listener named ${listener}`);
    return port;
  }

  /** Reads the ports again, for listeners that were added after the start. */
  async refreshPorts(): Promise<void> {
    const { listener_statuses = [] } = JSON.parse(
      await this.get("/listeners?format=json"),
    ) as ListenerStatuses;
    this.#ports = new Map(
      listener_statuses.map(({ name, local_address }) => [
        name,
        local_address.socket_address?.port_value ?? 0,
      ]),
    );
  }

  /** A page of the admin interface. */
  async get(path: string): Promise<string> {
    if (!this.process.running)
      throw new UserError(`Envoy has stopped. Its last words:\n${lastLines(this.log())}`);
    const { status, text } = await fetchText(new URL(`http://${this.admin}${path}`), {
      maxMib: 256,
      timeoutSeconds: 30,
    });
    if (status !== 200) throw new UserError(`Envoy's ${path} answered ${status}: ${text.trim()}`);
    return text;
  }

  /** The filter's metrics. */
  async metrics(): Promise<Sample[]> {
    return parseExposition(await this.get("/stats/prometheus?filter=buckstop"), this.admin, (line) =>
      line.startsWith("buckstop_"),
    );
  }

  /** Envoy's counters and gauges whose dotted names match the regular expression. */
  async stats(pattern: string): Promise<Record<string, number>> {
    const text = await this.get(`/stats?filter=${encodeURIComponent(pattern)}`);
    return Object.fromEntries(
      [...text.matchAll(/^(.+): (\d+)$/gm)].map(([, name, value]) => [name!, Number(value)]),
    );
  }

  log(): string {
    return this.process.log();
  }

  stop(): Promise<void> {
    return this.process.stop();
  }
}

export function readIfThere(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return "";
    throw error;
  }
}

function lastLines(log: string): string {
  return log
    .trim()
    .split("\n")
    .slice(-6)
    .map((line) => `  ${line.length > 600 ? `${line.slice(0, 150)} ... ${line.slice(-450)}` : line}`)
    .join("\n");
}

const NO_WASM =
  /Failed to create Wasm VM using|(?:registered implementation|could not find @type)[^\n]*wasm/i;

function startError(log: string): UserError {
  if (!NO_WASM.test(log)) return new UserError(`Envoy did not start:\n${lastLines(log)}`);
  return new UserError(
    "This Envoy was built without the V8 WebAssembly runtime, so it cannot load the filter.\n" +
      `Name another with --envoy or $ENVOY, or set BUCKSTOP_ENVOY_VERSION=${DEFAULT_ENVOY_VERSION} to fetch one.`,
  );
}

/** Starts Envoy and waits until it is ready. The admin interface gets a free port on loopback. */
export async function startEnvoy(bootstrap: Bootstrap, options: EnvoyOptions = {}): Promise<Envoy> {
  const launcher = options.launcher ?? (await defaultLauncher());
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "buckstop-envoy-")));
  const [configFile, adminFile] = [join(folder, "bootstrap.json"), join(folder, "admin-address")];
  let process: Tethered | undefined;
  try {
    const given =
      typeof bootstrap === "function" ? (bootstrap as (folder: string) => object)(folder) : bootstrap;
    const named = new Set<string>();
    const config = JSON.stringify(
      { ...given, admin: { address: socketAddress(0) } },
      (key, value: unknown) => {
        if (key === "filename" && typeof value === "string" && isAbsolute(value)) named.add(value);
        return value;
      },
    );
    writeFileSync(configFile, config);
    const args = [
      ...["--config-path", configFile, "--admin-address-path", adminFile, "--disable-hot-restart"],
      ...["--concurrency", String(options.workers ?? 2), "--log-level", options.logLevel ?? "warn"],
      ...["--file-flush-interval-msec", "50", ...(options.args ?? [])],
    ];
    const readOnly = [...named].filter((file) => existsSync(file) && !file.startsWith(folder));
    process = spawnTethered(launcher.command(args, { folder, readOnly }), folder, launcher.stopSignal);
    return await Envoy.whenReady(process, folder, adminFile);
  } catch (error) {
    await process?.stop();
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}
