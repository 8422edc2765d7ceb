import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../../errors.ts";
import { socketAddress, TYPES } from "../../filter/listener.ts";
import { modulePath } from "../../package.ts";
import type { Sidecar } from "../scenario/types.ts";
import { AccessLogReader, type AccessLogEntry } from "./access-log.ts";
import { INBOUND, outboundListener, sidecarBootstrap } from "./listeners.ts";
import { startEnvoy, type Envoy, type EnvoyOptions } from "./process.ts";
import { waitFor } from "./wait.ts";

const CLUSTERS_FILE = "clusters.json";
const ACCESS_LOG_FILE = "access.log";

export interface ProxyOptions extends EnvoyOptions {
  /** Turns on Envoy's OpenTelemetry tracer. */
  tracing?: boolean;
}

function writeClusters(folder: string, clusters: object[]): string {
  const path = join(folder, CLUSTERS_FILE);
  const resources = clusters.map((cluster) => ({
    "@type": `${TYPES}.config.cluster.v3.Cluster`,
    ...cluster,
  }));
  writeFileSync(`${path}.new`, JSON.stringify({ resources }));
  // Envoy watches for a rename.
  renameSync(`${path}.new`, path);
  return path;
}

/**
 * A sidecar, a relay or a gateway. It starts without clusters, because the ports of the others are known only once they
 * all run, and a mesh with cycles has no order to start them in.
 */
export class Proxy {
  readonly #log: AccessLogReader;

  private constructor(
    readonly sidecar: Sidecar,
    readonly replica: number,
    readonly envoy: Envoy,
  ) {
    this.#log = new AccessLogReader(join(envoy.folder, ACCESS_LOG_FILE));
  }

  static async start(sidecar: Sidecar, replica: number, options: ProxyOptions): Promise<Proxy> {
    const bootstrap = (folder: string): object => ({
      ...sidecarBootstrap(sidecar, {
        module: () => sidecar.module ?? modulePath(),
        accessLogPath: join(folder, ACCESS_LOG_FILE),
        address: () => socketAddress(0),
        tracing: options.tracing,
        hideHeaders: true,
      }),
      dynamic_resources: { cds_config: { path_config_source: { path: writeClusters(folder, []) } } },
    });
    return new Proxy(sidecar, replica, await startEnvoy(bootstrap, options));
  }

  /** The port at which it takes requests for a service: its own, or one that it is in front of. */
  portFor(service: string): number {
    return this.envoy.port(this.sidecar.role ? outboundListener(service) : INBOUND);
  }

  async connect(clusters: object[]): Promise<void> {
    writeClusters(this.envoy.folder, clusters);
    await waitFor(`the Envoy of ${this.sidecar.name} to load its clusters`, async () => {
      const stats = await this.envoy.stats(
        String.raw`^cluster_manager\.(active_clusters|cds\.update_(rejected|failure))$`,
      );
      if (stats["cluster_manager.cds.update_rejected"] || stats["cluster_manager.cds.update_failure"]) {
        throw new UserError(`The Envoy of ${this.sidecar.name} rejected its clusters:\n${this.envoy.log()}`);
      }
      return stats["cluster_manager.active_clusters"] === clusters.length;
    });
    // The filter goes inert on a bad config, and the drill would then measure a mesh without it.
    const complaint = /buckstop: (bad config: .*)/.exec(this.envoy.log());
    if (complaint) throw new UserError(`The filter of ${this.sidecar.name} has a ${complaint[1]}`);
  }

  /** Visits the log entries that are new since the last call, once Envoy has written those of all ended requests. */
  async readNewEntries(visit: (entry: AccessLogEntry) => void, reader = this.#log): Promise<void> {
    const stats = await this.envoy.stats(
      String.raw`^http\.(inbound|outbound|edge|relay)\.downstream_rq_(total|active)$`,
    );
    const ended = Object.entries(stats).reduce(
      (sum, [name, n]) => sum + (name.endsWith("total") ? n : -n),
      0,
    );
    await waitFor(`the access log of ${this.sidecar.name}`, async () => {
      await reader.readOn(visit);
      return reader.count >= ended;
    });
  }

  async accessLog(): Promise<AccessLogEntry[]> {
    const entries: AccessLogEntry[] = [];
    await this.readNewEntries(
      (entry) => entries.push(entry),
      new AccessLogReader(join(this.envoy.folder, ACCESS_LOG_FILE)),
    );
    return entries;
  }

  /** Whether no request is open. */
  async isIdle(): Promise<boolean> {
    const active = await this.envoy.stats(
      String.raw`^http\.(inbound|outbound|edge|relay)\.downstream_rq_active$`,
    );
    return Object.values(active).every((count) => count === 0);
  }
}
