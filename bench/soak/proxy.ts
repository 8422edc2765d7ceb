/**
 * One Envoy with all four roles: gateway -> relay -> inbound -> outbound -> dependency. Its inbound routes stand in for
 * an app that proxies. Each filter's config comes from a watched file (ECDS), the way Istio delivers a plugin.
 */
import { execFile } from "node:child_process";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import * as filter from "../../src/filter/envoy-filter.ts";
import {
  httpListener,
  ONLY_HTTP2,
  routeTo,
  staticCluster,
  TYPES,
  upstreamProtocol,
} from "../../src/filter/listener.ts";
import { type Envoy, startEnvoy } from "../../src/drill/envoy/process.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { modulePath } from "../../src/package.ts";
import { MODULE_0_2_0 } from "../../test/support/released.ts";
import { KINDS } from "./traffic.ts";

type Role = filter.Role;

/** Today's module under a preset, or the last release. */
export type Build = "ownership" | "adaptive" | "0.2.0";

const FIRST_BUILD: Build = "ownership";
const MODULE = readFileSync(modulePath());
const RELEASED_MODULE = readFileSync(MODULE_0_2_0);

const socketIn = (folder: string, name: string): string => join(folder, `${name}.sock`);
const configFile = (folder: string, role: Role): string => join(folder, `${role}.json`);

export class Proxy {
  reloads = 0;
  swaps = 0;
  private build = FIRST_BUILD;

  private constructor(readonly envoy: Envoy) {}

  static async start(): Promise<Proxy> {
    return new Proxy(
      await startEnvoy((folder) => {
        publish(folder, FIRST_BUILD, 0, 0);
        return bootstrap(folder);
      }),
    );
  }

  socket(name: Role | "dependency"): string {
    return socketIn(this.envoy.folder, name);
  }

  /** Gives every role a new config, and perhaps a new module. Resolves once Envoy has taken them. */
  async reload(swapTo?: Build): Promise<void> {
    if (swapTo) this.swaps++;
    this.build = swapTo ?? this.build;
    publish(this.envoy.folder, this.build, ++this.reloads, this.swaps);
    await waitFor("Envoy to reload the filters", async () => {
      const loads = Object.values(await this.envoy.stats("^extension_config_discovery.*config_reload$"));
      return loads.length === filter.ROLES.length && loads.every((count) => count > this.reloads);
    });
  }

  /** Envoy's own figures leave out the memory of its Wasm VMs. */
  async residentBytes(): Promise<number> {
    const { stdout } = await promisify(execFile)("ps", ["-A", "-ww", "-o", "rss=,args="], {
      maxBuffer: 2 ** 26,
    });
    const ours = stdout.split("\n").filter((line) => line.includes(this.envoy.folder));
    return 1024 * Math.max(...ours.map((line) => parseInt(line)));
  }
}

/** A custom section changes the module's hash, so Envoy starts new VMs as it would for a new release. */
function stamped(module: Buffer, swaps: number): Buffer {
  const name = `build-${swaps}`;
  return Buffer.concat([module, Buffer.of(0, name.length + 1, name.length), Buffer.from(name)]);
}

function publish(folder: string, build: Build, version: number, swaps: number): void {
  // A budget of 100% runs the budget's code, but never denies the one retry that the routes allow.
  const config = { mode: "enforce", enforcePercent: 90 - version / 100, retryBudget: { percent: 100 } };
  for (const role of filter.ROLES) {
    // The relay stays on today's module, so that two versions run side by side on the same shared data.
    const isReleased = build === "0.2.0" && role !== "relay";
    const preset = build === "ownership" ? build : "adaptive";
    const resource = {
      "@type": `${TYPES}.config.core.v3.TypedExtensionConfig`,
      ...filter.httpFilter(
        { ...config, preset, role },
        stamped(isReleased ? RELEASED_MODULE : MODULE, swaps),
      ),
    };
    // Envoy notices a move, not a write.
    const draft = join(folder, "draft");
    writeFileSync(draft, JSON.stringify({ version_info: String(version), resources: [resource] }));
    renameSync(draft, configFile(folder, role));
  }
}

function bootstrap(folder: string): object {
  return {
    node: { id: "soak", cluster: "soak" },
    stats_config: { stats_tags: filter.statsTags() },
    static_resources: {
      listeners: filter.ROLES.map((role) => listener(role, folder)),
      clusters: [
        ...["relay", "inbound", "outbound"].map((name) => ({
          ...cluster(name, socketIn(folder, name)),
          ...HTTP2,
        })),
        ...KINDS.map(({ name }) => cluster(name, socketIn(folder, "dependency"))),
      ],
    },
  };
}

const HTTP2 = upstreamProtocol({
  ...ONLY_HTTP2,
  // Keeps each connection's resets below what Envoy takes for a flood.
  common_http_protocol_options: { max_requests_per_connection: 10_000 },
});

function cluster(name: string, path: string): object {
  const patient = { connect_timeout: "60s", circuit_breakers: { thresholds: [{ max_retries: 1024 }] } };
  return staticCluster(name, [{ pipe: { path } }], patient);
}

function routes(role: Role): object[] {
  const to = (cluster: string): object => ({ cluster, timeout: "0s" });
  if (role === "edge") return [routeTo("relay")];
  if (role === "relay") return [routeTo("inbound")];
  const retry_policy = {
    retry_on: "5xx,unavailable",
    num_retries: 1,
    retry_back_off: { base_interval: "0.001s" },
  };
  return KINDS.map(({ name, app }) => ({
    match: { prefix: `/${name}/` },
    ...(role === "inbound" ? { route: to("outbound"), ...app } : { route: { ...to(name), retry_policy } }),
  }));
}

function listener(role: Role, folder: string): object {
  const config_source = { path_config_source: { path: configFile(folder, role) } };
  return httpListener({
    name: role,
    role,
    address: { pipe: { path: socketIn(folder, role) } },
    filters: [
      { name: filter.filterName(role), config_discovery: { config_source, type_urls: [filter.WASM_TYPE] } },
    ],
    routes: routes(role),
  });
}
