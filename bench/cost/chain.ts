// A chain of sidecars that costs little: no apps, and one Envoy whose listeners call each other without sockets.

import type { Envoy } from "../../src/drill/envoy/process.ts";
import { DEFAULT_CLAIM_HEADER, httpFilter, type Role } from "../../src/filter/envoy-filter.ts";
import { httpListener, routeTo, TYPES } from "../../src/filter/listener.ts";
import { select } from "../../src/metrics/exposition.ts";
import { cluster, ENVOY_CORE, LOAD_CORE, startPinned } from "./sidecar.ts";

/** An app answers with headers of its own, so inbound must not see those that outbound shows the app. */
const SHOWN_TO_APP = [DEFAULT_CLAIM_HEADER, "x-should-retry"];
const ONE_RETRY = { retry_on: "5xx", num_retries: 1 };
const INTERNAL_LISTENERS = {
  name: "envoy.bootstrap.internal_listener",
  typed_config: { "@type": `${TYPES}.extensions.bootstrap.internal_listener.v3.InternalListener` },
};

/** A `vm_id` of its own keeps each hop's state apart. */
function filterOf(service: string, role: Role, module: string): object {
  const filter = JSON.stringify(httpFilter({ role, service, mode: "enforce" }, module));
  return JSON.parse(filter, (key, value: unknown) => (key === "vm_id" ? service : value)) as object;
}

function route(role: Role, to: string): object {
  if (role === "inbound") return { ...routeTo(to), response_headers_to_remove: SHOWN_TO_APP };
  return { match: { prefix: "/" }, route: { cluster: to, timeout: "0s", retry_policy: ONE_RETRY } };
}

function madeInternal(listener: object): object {
  const noSocket = { address: undefined, enable_reuse_port: undefined, connection_balance_config: undefined };
  return { ...listener, ...noSocket, internal_listener: {} };
}

/** Each hop retries once. The first listener is named `front`. Without a module, there is no filter. */
export function startChain(hops: number, leafPort: number, module?: string): Promise<Envoy> {
  const names = ["front", ...Array.from({ length: 2 * hops - 1 }, (_, index) => `behind-${index + 1}`)];
  const listeners = names.map((name, index) => {
    const role = index % 2 === 0 ? "inbound" : "outbound";
    const filters = module ? [filterOf(`hop-${Math.floor(index / 2)}`, role, module)] : [];
    const listener = httpListener({ name, role, filters, routes: [route(role, names[index + 1] ?? "leaf")] });
    return index === 0 ? listener : madeInternal(listener);
  });
  const clusters = [
    ...names
      .slice(1)
      .map((name) => cluster(name, { envoy_internal_address: { server_listener_name: name } })),
    cluster("leaf", leafPort),
  ];
  const extensions = { bootstrap_extensions: [INTERNAL_LISTENERS] };
  return startPinned(`${ENVOY_CORE},${LOAD_CORE}`, { listeners, clusters }, { workers: 2 }, extensions);
}

/** For each hop that has rested, how many requests it handled so. */
export async function requestsAtRest(chain: Envoy): Promise<number[]> {
  const samples = await chain.metrics();
  return select(samples, "buckstop_requests_at_rest_total").map(({ value }) => value);
}
