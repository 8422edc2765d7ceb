import { instantiateSync } from "@assemblyscript/loader";
import type { Callbacks } from "./abi.ts";
import { hostCalls } from "./host-calls.ts";
import { GuestMemory } from "./memory.ts";
import { filterModule } from "./module.ts";
import { Plugin } from "./plugin.ts";
import type { Context, Guest, ProxyState } from "./state.ts";

/** One worker's instance of the module. */
export class Vm implements Guest {
  readonly memory: GuestMemory;
  readonly callbacks: Callbacks;
  context: Context | undefined;
  private lastContextId = 0;

  constructor(readonly proxy: ProxyState) {
    const { instance } = instantiateSync(proxy.options.module ?? filterModule(), hostCalls(this));
    this.callbacks = instance.exports as unknown as Callbacks;
    this.memory = new GuestMemory(this.callbacks);
    this.callbacks._initialize();
  }

  /** Loads a plugin. An object is passed as JSON, a string as UTF-8 and bytes as they are. */
  createPlugin(config: string | Uint8Array | object, name = "buckstop"): Plugin {
    const isRaw = typeof config === "string" || config instanceof Uint8Array;
    return new Plugin(this, name, Buffer.from(isRaw ? config : JSON.stringify(config)).toString("latin1"));
  }

  nextContextId(): number {
    return ++this.lastContextId;
  }

  /** Runs one callback. A trap is thrown, and leaves the VM unusable, as in Envoy. */
  run<T>(context: Context, callback: (callbacks: Callbacks) => T): T {
    if (this.context) throw new Error("This VM is inside another callback, or has trapped.");
    this.proxy.crossings.callbacks++;
    this.context = context;
    const result = callback(this.callbacks);
    this.context = undefined;
    return result;
  }
}
