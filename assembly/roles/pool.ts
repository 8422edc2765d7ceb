// Streams that have ended are used again, so that a request leaves no garbage. What there is waits for the end of a
// callback: a collector that may run at any allocation has to track local variables, and adds half to the module.

import { Role } from "../config/config";
import { GatewayCall } from "./gateway";
import { Handler } from "./handler";
import { InboundRequest } from "./inbound";
import { OutboundCall } from "./outbound";
import { Plugin } from "./plugin";
import { RelayCall } from "./relay";

/** A collection takes time in proportion to the open streams, so it waits longer when there are many. */
const STREAMS_PER_COLLECTION = 4096;
const MORE_FOR_EACH_OPEN = 4;

class Pool {
  /** Chained through `next`. */
  spare: Handler | null = null;
  constructor(readonly plugin: Plugin) {}
}

/** One for each of the VM's plugins, in any roles. One that is off or inert has none, and its streams pass untouched. */
const pools: Pool[] = [];
let open = 0;
let endedSinceCollection = 0;

export function setPlugin(id: u32, plugin: Plugin | null): void {
  const old = poolOf(id);
  if (old != null) pools.splice(pools.indexOf(old), 1);
  if (plugin != null) pools.push(new Pool(plugin));
}

export function takeStream(pluginId: u32): Handler | null {
  const pool = poolOf(pluginId);
  if (pool == null) return null;
  open++;
  const spare = pool.spare;
  if (spare == null) return createStream(pool.plugin);
  pool.spare = spare.next;
  return spare;
}

/** The last step of a callback. */
export function giveBack(stream: Handler): void {
  const pool = poolOf(stream.plugin.id);
  if (pool != null && pool.plugin == stream.plugin) {
    stream.next = pool.spare;
    pool.spare = stream;
  }
  open--;
  if (++endedSinceCollection < STREAMS_PER_COLLECTION + MORE_FOR_EACH_OPEN * open) return;
  endedSinceCollection = 0;
  // Else the streams of one burst would slow every later collection.
  for (let i = 0; i < pools.length; i++) pools[i].spare = null;
  __collect();
}

function poolOf(id: u32): Pool | null {
  for (let i = 0; i < pools.length; i++) if (unchecked(pools[i]).plugin.id == id) return unchecked(pools[i]);
  return null;
}

function createStream(plugin: Plugin): Handler {
  const role = plugin.config.role;
  if (role == Role.Inbound) return new InboundRequest(plugin);
  if (role == Role.Relay) return new RelayCall(plugin);
  return role == Role.Gateway ? new GatewayCall(plugin) : new OutboundCall(plugin);
}
