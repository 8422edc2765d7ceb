import { Errno, LOG_LEVELS, MetricType, PLUGIN_CONFIGURATION, Status } from "./abi.ts";
import { type HeaderList, withHeader, withoutHeader } from "./headers.ts";
import { OutOfBounds } from "./memory.ts";
import type { Guest } from "./state.ts";

type Implementation = (vm: Guest, ...args: number[]) => number;
type Imports = Record<string, (...args: number[]) => number>;

const ENV: Record<string, Implementation> = {
  proxy_log({ proxy, memory }, levelNumber, message, size) {
    const level = LOG_LEVELS[levelNumber];
    if (!level) return Status.badArgument;
    proxy.log.push({ level, message: Buffer.from(memory.read(message, size), "latin1").toString() });
    return Status.ok;
  },

  proxy_get_log_level({ proxy, memory }, levelOut) {
    memory.writeU32(levelOut, LOG_LEVELS.indexOf(proxy.logLevel));
    return Status.ok;
  },

  proxy_get_buffer_bytes({ context, memory }, type, start, size, pointerOut, sizeOut) {
    if (type !== PLUGIN_CONFIGURATION || context?.configuration === undefined) return Status.notFound;
    return memory.give(context.configuration.slice(start, start + (size >>> 0)), pointerOut, sizeOut);
  },

  proxy_get_property({ context, memory }, pathPointer, pathSize, pointerOut, sizeOut) {
    const path = memory.read(pathPointer, pathSize);
    const value = context?.property(path.endsWith("\0") ? path.slice(0, -1) : path);
    return value === undefined ? Status.notFound : memory.give(value, pointerOut, sizeOut);
  },

  proxy_set_property({ context, memory }, key, keySize, value, size) {
    if (!context?.filterState) return Status.notFound;
    context.filterState.set(`wasm.${memory.read(key, keySize)}`, memory.read(value, size));
    return Status.ok;
  },

  proxy_get_header_map_pairs({ context, memory }, type, pointerOut, sizeOut) {
    const headers = context?.maps?.[type];
    return headers ? memory.givePairs(headers, pointerOut, sizeOut) : Status.badArgument;
  },

  proxy_add_header_map_value(vm, type, key, keySize, valuePointer, size) {
    const name = vm.memory.read(key, keySize).toLowerCase();
    return editMap(vm, type, (headers) => [...headers, [name, vm.memory.read(valuePointer, size)]]);
  },

  proxy_replace_header_map_value(vm, type, key, keySize, valuePointer, size) {
    const name = vm.memory.read(key, keySize).toLowerCase();
    return editMap(vm, type, (headers) => withHeader(headers, name, vm.memory.read(valuePointer, size)));
  },

  proxy_remove_header_map_value(vm, type, key, keySize) {
    const name = vm.memory.read(key, keySize).toLowerCase();
    return editMap(vm, type, (headers) => withoutHeader(headers, name));
  },

  proxy_send_local_response(vm, status, details, detailsSize, body, bodySize, pairs, pairsSize, grpcStatus) {
    const { context, memory } = vm;
    if (!context?.reply) return Status.badArgument;
    context.reply({
      status,
      details: memory.read(details, detailsSize).replace(/\s/g, "_"),
      body: memory.read(body, bodySize),
      headers: memory.readPairs(pairs, pairsSize) ?? [],
      grpcStatus,
    });
    return Status.ok;
  },

  proxy_get_shared_data({ proxy, memory }, key, keySize, pointerOut, sizeOut, casOut) {
    const entry = proxy.sharedData.entry(memory.read(key, keySize));
    if (!entry) return Status.notFound;
    memory.give(entry.value, pointerOut, sizeOut);
    memory.writeU32(casOut, entry.cas);
    return Status.ok;
  },

  proxy_set_shared_data({ proxy, memory }, key, keySize, value, size, cas) {
    return proxy.sharedData.set(memory.read(key, keySize), memory.read(value, size), cas >>> 0);
  },

  proxy_define_metric({ proxy, memory }, type, name, size, idOut) {
    if (type < MetricType.counter || type > MetricType.histogram) return Status.badArgument;
    memory.writeU32(idOut, proxy.metrics.define(type, memory.read(name, size)));
    return Status.ok;
  },

  // 64-bit arguments arrive as bigint.
  proxy_increment_metric: ({ proxy }, id, by) => proxy.metrics.increment(id, Number(by)),
  proxy_record_metric: ({ proxy }, id, value) => proxy.metrics.record(id, Number(value)),
};

const MONOTONIC_CLOCK = 1;

const WASI: Record<string, Implementation> = {
  clock_time_get({ proxy, memory }, clock, _precision, timeOut) {
    if (clock >>> 0 > MONOTONIC_CLOCK) return Errno.notSupported;
    memory.writeU64(timeOut, Math.round(proxy.now() * 1e6));
    return Errno.success;
  },

  random_get({ proxy, memory }, pointer, size) {
    memory.fill(pointer, size, () => Math.floor(proxy.random() * 256));
    return Errno.success;
  },
};

/** Where the calls that name something have that name's pointer; its size comes next. */
const KEY_ARGUMENT: Readonly<Record<string, number>> = {
  proxy_get_property: 0,
  proxy_set_property: 0,
  proxy_get_shared_data: 0,
  proxy_set_shared_data: 0,
  proxy_add_header_map_value: 1,
  proxy_replace_header_map_value: 1,
  proxy_remove_header_map_value: 1,
  proxy_define_metric: 1,
};

/** The imports of one VM. */
export function hostCalls(vm: Guest): { env: Imports; wasi_snapshot_preview1: Imports } {
  return {
    env: bind(vm, ENV, Status.invalidMemoryAccess),
    wasi_snapshot_preview1: bind(vm, WASI, Errno.fault),
  };
}

function bind(vm: Guest, implementations: Record<string, Implementation>, outOfBounds: number): Imports {
  const imports: Imports = {};
  for (const [name, implementation] of Object.entries(implementations)) {
    imports[name] = (...args) => {
      vm.proxy.crossings.hostCalls++;
      try {
        return runHook(vm, name, args) ?? implementation(vm, ...args);
      } catch (error) {
        if (error instanceof OutOfBounds) return outOfBounds;
        throw error;
      }
    };
  }
  return imports;
}

function runHook(vm: Guest, name: string, args: number[]): number | undefined {
  const { proxy } = vm;
  const hook = proxy.beforeHostCall;
  if (!hook || proxy.insideHook) return undefined;
  const at = KEY_ARGUMENT[name];
  const key = at === undefined ? undefined : vm.memory.read(args[at] ?? 0, args[at + 1] ?? 0);
  proxy.insideHook = true;
  try {
    const status = hook({
      name,
      args,
      vm,
      key: name === "proxy_get_property" ? key?.replaceAll("\0", ".") : key,
    });
    return typeof status === "number" ? status : undefined;
  } finally {
    proxy.insideHook = false;
  }
}

function editMap({ context }: Guest, type: number, edit: (headers: HeaderList) => HeaderList): number {
  const headers = context?.maps?.[type];
  if (!context?.maps || !headers) return Status.badArgument;
  context.maps[type] = edit(headers);
  return Status.ok;
}
