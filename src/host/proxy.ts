import { seededRandom } from "../io/random.ts";
import type { LOG_LEVELS } from "./abi.ts";
import { Metrics } from "./metrics.ts";
import { SharedData } from "./shared-data.ts";
import { Vm } from "./vm.ts";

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

export interface HostCall {
  /** The import, such as `proxy_set_shared_data`. */
  name: string;
  /** The shared-data key, header name, metric name or dotted property path, if the call has one. */
  key: string | undefined;
  /** As the module passed them. Pointers lead into `vm.memory`. */
  args: readonly number[];
  vm: Vm;
}

/**
 * Runs before a host call. A status that it returns is the call's result, and the call does nothing.
 * It may drive another VM, as a second worker thread would; the calls of that VM skip the hook.
 */
export type HostCallHook = (call: HostCall) => number | undefined | void;

/** The machine has been up for a day, so that no test leans on a clock near 0. */
const UPTIME_MS = 86_400_000;

/** One Envoy process, as a Wasm module sees it: what its worker VMs have in common. */
export class ProxyHost {
  readonly sharedData = new SharedData();
  readonly metrics = new Metrics();
  readonly log: LogLine[] = [];
  /** Calls into the module, but for its allocator, and calls out of it. */
  readonly crossings = { callbacks: 0, hostCalls: 0 };
  readonly random: () => number;
  beforeHostCall: HostCallHook | undefined;
  insideHook = false;
  private skippedMs = UPTIME_MS;

  constructor(readonly options: ProxyOptions = {}) {
    this.random = seededRandom(options.seed ?? 1);
  }

  /** Starts a worker: a new instance of the module. */
  createVm(): Vm {
    return new Vm(this);
  }

  now(): number {
    return this.skippedMs + (this.options.clock?.() ?? 0);
  }

  advance(milliseconds: number): void {
    this.skippedMs += milliseconds;
  }
}
