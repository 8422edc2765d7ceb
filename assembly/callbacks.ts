// What Envoy calls. One VM may hold several plugins, in any roles, and each stream belongs to one of them.

import { MAX_CONFIG_BYTES } from "./config/parse";
import { StreamPool } from "./roles/pool";
import { startPlugin } from "./roles/start";
import { Handler } from "./roles/handler";
import { allocateForHost } from "./host/abi";
import { resetArena } from "./bytes/arena";
import { collectGarbage, isCollectionDue, noteStreamBegan, noteStreamEnded } from "./host/garbage";
import { readConfiguration } from "./host/system";

const CONTINUE: u32 = 0;
const STOP: u32 = 1;

/** Streams by id, chained through `next`. Ids rise by one, so their low bits spread them evenly. */
const STREAM_SLOTS: u32 = 4096;
const streams = new StaticArray<Handler | null>(STREAM_SLOTS);
/** One for each plugin at work. One that is off or inert has none, and its streams pass untouched. */
const pools: StreamPool[] = [];

export function proxy_abi_version_0_2_1(): void {}

export function proxy_on_memory_allocate(size: usize): usize {
  return allocateForHost(size);
}

/** Always true: a config that Envoy rejects would block every later update of the listener. */
export function proxy_on_configure(id: u32, size: u32): bool {
  resetArena();
  removePlugin(id);
  const plugin = startPlugin(id, readConfiguration(min<u32>(size, MAX_CONFIG_BYTES + 1)));
  if (plugin != null) pools.push(new StreamPool(plugin));
  collectGarbage();
  return true;
}

export function proxy_on_context_create(id: u32, pluginId: u32): void {
  const index = indexOfPlugin(pluginId);
  if (index < 0) return;
  const stream = unchecked(pools[index]).take();
  noteStreamBegan();
  stream.onCreate(id);
  stream.next = streams[id % STREAM_SLOTS];
  streams[id % STREAM_SLOTS] = stream;
}

export function proxy_on_request_headers(id: u32, _count: u32, _isLast: u32): u32 {
  const stream = inline.always(enter(id));
  if (stream == null) return CONTINUE;
  stream.onRequest();
  return stream.isAnsweredHere ? STOP : CONTINUE;
}

export function proxy_on_response_headers(id: u32, _count: u32, isLast: u32): u32 {
  const stream = inline.always(enter(id));
  if (stream != null) stream.onResponse(isLast != 0);
  return CONTINUE;
}

export function proxy_on_response_trailers(id: u32, _count: u32): u32 {
  const stream = inline.always(enter(id));
  if (stream != null) stream.onTrailers();
  return CONTINUE;
}

/** Runs for every stream, however it ended, so the log and done callbacks are not needed. */
export function proxy_on_delete(id: u32): void {
  const stream = inline.always(enter(id));
  if (stream == null) {
    removePlugin(id);
    return;
  }
  removeStream(stream);
  stream.onEnd();
  const index = indexOfPlugin(stream.plugin.id);
  const pool: StreamPool | null = index < 0 ? null : unchecked(pools[index]);
  if (pool != null && pool.plugin == stream.plugin) pool.giveBack(stream);
  noteStreamEnded();
  if (!isCollectionDue()) return;
  // Else the streams of one burst would slow every later collection.
  for (let i = 0; i < pools.length; i++) pools[i].empty();
  collectGarbage();
}

function enter(id: u32): Handler | null {
  resetArena();
  let stream = unchecked(streams[id % STREAM_SLOTS]);
  while (stream != null && stream.id != id) stream = stream.next;
  return stream;
}

function removeStream(stream: Handler): void {
  let before = streams[stream.id % STREAM_SLOTS];
  if (before == stream) {
    streams[stream.id % STREAM_SLOTS] = stream.next;
    return;
  }
  while (before != null && before.next != stream) before = before.next;
  if (before != null) before.next = stream.next;
}

function indexOfPlugin(id: u32): i32 {
  let index = pools.length - 1;
  while (index >= 0 && unchecked(pools[index]).plugin.id != id) index--;
  return index;
}

function removePlugin(id: u32): void {
  const index = indexOfPlugin(id);
  if (index < 0) return;
  pools[index] = pools[pools.length - 1];
  pools.pop();
}
