import { UserError } from "../errors.ts";
import { formatCount } from "./format.ts";
import { LIMITS } from "./limits.ts";

/** The endpoint's name where the source knows only services. */
export const WHOLE_SERVICE = "";

/** A datastore is reached over TCP, and a queue hands work over: Envoy retries neither. */
export type Protocol = "http" | "grpc" | "datastore" | "queue";

export type ProxyRole = "gateway" | "sidecar";

export interface Service {
  name: string;
  /** Known only from its callers' spans. */
  inferred: boolean;
  /** What its proxy's `node_id` says, where a span has one. */
  proxy?: ProxyRole;
  namespace?: string;
  /** Its other names: that of its sidecar in traces, and those of its workloads in metrics. */
  aliases?: string[];
  endpoints: Map<string, Endpoint>;
}

/** A kind of request that a service receives: a node of the call graph. */
export interface Endpoint {
  service: Service;
  name: string;
  /** Requests that left a span here. */
  traced: number;
  /** Requests that were seen to start here. */
  entries: number;
  /** Requests whose caller is missing from the traces. */
  orphans: number;
  edges: Map<Endpoint, Edge>;
  /** Per dependency: the requests in which it failed, and those of them that failed too. */
  evidence: Map<Service, { samples: number; failures: number }>;
}

/** How calls are sent, as far as the input tells. */
export interface Via {
  protocol?: Protocol;
  /** The host that the caller addressed, which is what a VirtualService matches. */
  host?: string;
  port?: number;
  /** The `upstream_cluster` of a proxy's span, such as `httproute/shop/web/rule/0`. */
  cluster?: string;
  /** The calls pass the waypoint of an ambient mesh. */
  waypoint?: boolean;
  /** The app encrypts the calls itself. */
  tls?: boolean;
}

/** What traces show of the retries on an edge. Each count is the most of any one call. */
export interface RetriesSeen {
  /** Client spans that repeat one that failed. */
  repeats: number;
  /** The same, where a retry counter confirms it. */
  counted: number;
  /** Attempts under one client span. */
  attempts: number;
  /** Calls are also repeated after a success. */
  isLooped: boolean;
  /** A call ended in failure, so its caller had made all the retries that it would. */
  gaveUp: boolean;
}

export interface Edge extends Via {
  from: Endpoint;
  to: Endpoint;
  calls: number;
  /** Requests that made at least one of these calls. Only traces tell. */
  callingRequests?: number;
  /** Only the callee's name tells the protocol. */
  byName?: boolean;
  seen?: RetriesSeen;
}

/** Who calls whom, summed over every input. It may hold cycles. */
export class CallGraph {
  readonly services = new Map<string, Service>();
  readonly edges: Edge[] = [];

  endpoint(serviceName: string, name = WHOLE_SERVICE, inferred = false): Endpoint {
    const service = this.#service(serviceName);
    service.inferred &&= inferred;
    let endpoint = service.endpoints.get(name);
    if (!endpoint) {
      endpoint = { service, name, traced: 0, entries: 0, orphans: 0, edges: new Map(), evidence: new Map() };
      service.endpoints.set(name, endpoint);
    }
    return endpoint;
  }

  addCalls(from: Endpoint, to: Endpoint, calls: number, via: Via = {}): Edge {
    let edge = from.edges.get(to);
    if (!edge) {
      if (this.edges.length === LIMITS.edges) throw tooMany("edges", LIMITS.edges);
      edge = { from, to, calls: 0, protocol: via.protocol };
      from.edges.set(to, edge);
      this.edges.push(edge);
    }
    edge.calls += calls;
    // One direct call among messages is enough to carry a storm.
    if (via.protocol !== "queue" && (edge.protocol ?? "queue") === "queue") edge.protocol = via.protocol;
    edge.host ??= via.host;
    edge.port ??= via.port;
    edge.cluster ??= via.cluster;
    edge.waypoint ||= via.waypoint;
    edge.tls = (edge.tls ?? true) && via.tls === true;
    return edge;
  }

  get endpoints(): Endpoint[] {
    return [...this.services.values()].flatMap((service) => [...service.endpoints.values()]);
  }

  #service(name: string): Service {
    let service = this.services.get(name);
    if (!service) {
      if (this.services.size === LIMITS.services) throw tooMany("services", LIMITS.services);
      service = { name, inferred: true, endpoints: new Map() };
      this.services.set(name, service);
    }
    return service;
  }
}

/** Envoy passes these calls on as TCP. A traced callee is spared, since a gateway in front of it may end the TLS. */
export function isOpaque({ protocol, tls, to }: Edge): boolean {
  return protocol === "datastore" || (tls === true && to.service.inferred);
}

export function addAlias(service: Service, name: string): void {
  const { aliases = [] } = service;
  if (name !== service.name && aliases.length < LIMITS.spanNames && !aliases.includes(name))
    service.aliases = [...aliases, name];
}

export function tooMany(things: string, limit: number): UserError {
  return new UserError(`The input holds more than the limit of ${formatCount(limit)} ${things}.`);
}

/** A name from the input, or undefined where there is none. */
export function nameFrom(value: unknown): string | undefined {
  return typeof value === "string"
    ? value.trim().slice(0, LIMITS.nameLength).normalize() || undefined
    : undefined;
}
