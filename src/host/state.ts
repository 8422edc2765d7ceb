import { seededRandom } from "../io/random.ts";
import type { Callbacks, LOG_LEVELS } from "./abi.ts";
import type { HeaderList } from "./headers.ts";
import type { LocalReply } from "./local-reply.ts";
import type { GuestMemory } from "./memory.ts";
import { Metrics } from "./metrics.ts";
import { SharedData } from "./shared-data.ts";

export interface PropertyTree {
  readonly [segment: string]: string | PropertyTree | undefined;
}

export interface ProxyOptions {
  /** Envoy's node, read as `xds.node`. */
  node?: { id?: string; cluster?: string; metadata?: PropertyTree };
  /** Monotonic time in milliseconds. Without it, time moves only by `advance`. */
  clock?: () => number;
  /** Decides the bytes of `random_get`. */
  seed?: number;
  /** A module to run in place of the built filter. */
  module?: WebAssembly.Module;
}

export interface LogLine {
  level: (typeof LOG_LEVELS)[number];
  message: string;
}

/** What host calls can reach of the plugin or stream whose callback is running. */
export interface Context {
  /** The plugin's config, while it is being configured. */
  readonly configuration?: string | undefined;
  property(path: string): string | undefined;
  /** Header maps by type; undefined for one that this callback may not see. */
  readonly maps?: (HeaderList | undefined)[];
  readonly filterState?: Map<string, string>;
  reply?(reply: LocalReply): void;
}

/** One instance of the module, as its host calls, plugins and streams see it. */
export interface Guest {
  readonly proxy: ProxyState;
  readonly memory: GuestMemory;
  /** Set while a callback runs. */
  readonly context: Context | undefined;
  nextContextId(): number;
  run<T>(context: Context, callback: (callbacks: Callbacks) => T): T;
}

export interface HostCall {
  /** The import, such as `proxy_set_shared_data`. */
  name: string;
  /** The shared-data key, header name, metric name or dotted property path, if the call has one. */
  key: string | undefined;
  /** As the module passed them. Pointers lead into `vm.memory`. */
  args: readonly number[];
  vm: Guest;
}

/**
 * Runs before a host call. A status that it returns is the call's result, and the call does nothing.
 * It may drive another VM, as a second worker thread would; the calls of that VM skip the hook.
 */
export type HostCallHook = (call: HostCall) => number | undefined | void;

/** The machine has been up for a day, so that no test leans on a clock near 0. */
const UPTIME_MS = 86_400_000;

/** One Envoy process, as a Wasm module sees it: what its worker VMs have in common. */
export class ProxyState {
  readonly sharedData = new SharedData();
  readonly metrics = new Metrics();
  readonly log: LogLine[] = [];
  /** Calls into the module, but for its allocator, and calls out of it. */
  readonly crossings = { callbacks: 0, hostCalls: 0 };
  readonly random: () => number;
  beforeHostCall: HostCallHook | undefined;
  insideHook = false;
  /** Of the `wasm` logger. */
  logLevel: LogLine["level"] = "info";
  private skippedMs = UPTIME_MS;

  constructor(readonly options: ProxyOptions = {}) {
    this.random = seededRandom(options.seed ?? 1);
  }

  now(): number {
    return this.skippedMs + (this.options.clock?.() ?? 0);
  }

  advance(milliseconds: number): void {
    this.skippedMs += milliseconds;
  }
}
