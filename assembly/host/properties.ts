import { Builder, Bytes, Char } from "../bytes";
import { OUT_ADDRESS, OUT_SIZE, proxy_get_property, proxy_set_property, returnedBytes } from "./abi";
import { Flag } from "../policy/outcome";

const CLUSTER_NAME = Bytes.constant("xds\0cluster_name");
const ROUTE_NAME = Bytes.constant("xds\0route_name");
const RESPONSE_FLAGS = Bytes.constant("response\0flags");
const RESPONSE_DETAILS = Bytes.constant("response\0code_details");
const ATTEMPT_COUNT = Bytes.constant("upstream\0request_attempt_count");

const NODE_NAMES: StaticArray<string> = [
  "metadata\0LABELS\0service.istio.io/canonical-name",
  "metadata\0WORKLOAD_NAME",
  "metadata\0LABELS\0app",
  "cluster",
  "id",
];

function property(path: Bytes): Bytes {
  return returnedBytes(proxy_get_property(path.start, path.length, OUT_ADDRESS, OUT_SIZE));
}

export function clusterName(): Bytes {
  return property(CLUSTER_NAME);
}

export function routeName(): Bytes {
  return property(ROUTE_NAME);
}

export function virtualHostName(): Bytes {
  return property(Bytes.of("xds\0virtual_host_name"));
}

/** The host of one of the Services that Istio says an inbound cluster serves, for an index below 10. */
export function servedHost(index: i32): Bytes {
  const services = Builder.create().text("xds\0cluster_metadata\0filter_metadata\0istio\0services\0");
  return property(services.decimal(index).text("\0host").finish());
}

/** Whether Istio says that the cluster's service is outside the mesh. It says so of no subset. */
export function isExternalCluster(): bool {
  return property(Bytes.of("xds\0cluster_metadata\0filter_metadata\0istio\0external")).at(0) == 1;
}

/** The client's address, as Envoy trusts it after `x-forwarded-for`. */
export function clientAddress(): Bytes {
  const source = property(Bytes.of("source\0address"));
  let port = source.length;
  while (port > 0 && source.at(port) != Char.Colon) port--;
  return source.slice(0, port);
}

export function pluginName(): Bytes {
  return property(Bytes.of("plugin_name"));
}

/** The best name that the node has for itself. */
export function nodeName(): Bytes {
  let name = Bytes.empty();
  for (let i = 0; i < NODE_NAMES.length && name.isEmpty; i++)
    name = property(Bytes.of("xds\0node\0" + NODE_NAMES[i]));
  return name;
}

export function responseFlags(): u32 {
  return <u32>property(RESPONSE_FLAGS).toU64();
}

/** Tells the two meanings of the overflow flag apart: the call itself was refused, or only its retry. */
export function isBreakerOverflow(flags: u32): bool {
  return (flags & Flag.Overflow) != 0 && property(RESPONSE_DETAILS).contains("{overflow");
}

export function attemptCount(): i32 {
  return <i32>min<u64>(property(ATTEMPT_COUNT).toU64(), 0xffff);
}

/** Access logs read this as `%FILTER_STATE(wasm.KEY:PLAIN)%`. */
export function setFilterState(name: string, value: Bytes): void {
  const key = Bytes.of(name);
  proxy_set_property(key.start, key.length, value.start, value.length);
}
