// What Envoy calls. There are no body callbacks: Envoy skips the module for a callback that it does not export.

import { MAX_CONFIG_BYTES } from "./config/parse";
import { beginCallback, readConfiguration } from "./host/system";
import { Handler } from "./roles/handler";
import { giveBack, setPlugin, takeStream } from "./roles/pool";
import { startPlugin } from "./roles/start";

export { proxy_on_memory_allocate } from "./host/abi";

const CONTINUE: u32 = 0;
const STOP: u32 = 1;

/** Streams by id, chained through `next`. Ids rise by one, so their low bits spread them evenly. */
const STREAM_SLOTS: u32 = 4096;
const streams = new StaticArray<Handler | null>(STREAM_SLOTS);

export function proxy_abi_version_0_2_1(): void {}

/** Always true: a config that Envoy rejects would block every later update of the listener. */
export function proxy_on_configure(id: u32, size: u32): bool {
  beginCallback();
  setPlugin(id, startPlugin(id, readConfiguration(min<u32>(size, MAX_CONFIG_BYTES + 1))));
  __collect();
  return true;
}

export function proxy_on_context_create(id: u32, pluginId: u32): void {
  const stream = takeStream(pluginId);
  if (stream == null) return;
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
  if (stream == null) return setPlugin(id, null);
  let before = streams[id % STREAM_SLOTS];
  while (before != null && before.next != stream) before = before.next;
  if (before != null) before.next = stream.next;
  else streams[id % STREAM_SLOTS] = stream.next;
  stream.onEnd();
  giveBack(stream);
}

function enter(id: u32): Handler | null {
  beginCallback();
  let stream = unchecked(streams[id % STREAM_SLOTS]);
  while (stream != null && stream.id != id) stream = stream.next;
  return stream;
}
