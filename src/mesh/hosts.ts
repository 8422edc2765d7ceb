/** Host names, as Kubernetes' DNS resolves them. */
import { groupBy } from "../io/collections.ts";

/** A Service of the cluster. A bare name leaves its namespace open. */
export interface ServiceName {
  name: string;
  namespace?: string;
}

/** `stripe.com` has the shape of `cart.shop`. These endings are taken for domains, not for namespaces. */
const DOMAINS = /^(com|net|org|io|co|ai|edu|gov|info|biz|local|example|invalid)$/;

function normalize(host: string): string {
  return host.toLowerCase().replace(/\.?(:\d+)?$/, "");
}

/** The Service that `cart`, `cart.shop` or `cart.shop.svc...` names. Any other host is outside the cluster. */
export function serviceNamed(host: string): ServiceName | undefined {
  const [name = "", namespace, third] = normalize(host).split(".");
  if (namespace === undefined) return { name };
  return third === "svc" || (third === undefined && !DOMAINS.test(namespace))
    ? { name, namespace }
    : undefined;
}

/** Whether a host of a route, which may start with a wildcard, stands for the host that was called. */
export function hostMatches(pattern: string, called: string): boolean {
  const service = serviceNamed(called);
  if (pattern.startsWith("*")) {
    const fullName = service && `${service.name}.${service.namespace ?? ""}.svc.cluster.local`;
    return [normalize(called), fullName].some((host) => host?.endsWith(normalize(pattern).slice(1)));
  }
  const named = serviceNamed(pattern);
  if (!named || !service) return normalize(pattern) === normalize(called);
  return named.name === service.name && mayShareNamespace(named, service);
}

/** The same for all hosts that may stand for one another, but for wildcards. */
export function indexOfHost(host: string): string {
  return normalize(host).split(".")[0]!;
}

/** What is left to `kubectl -n` or Helm may land in any namespace. */
export function mayShareNamespace(one: { namespace?: string }, other: { namespace?: string }): boolean {
  return one.namespace === undefined || other.namespace === undefined || one.namespace === other.namespace;
}

/** Istio completes a name without dots in the namespace of the object that uses it. */
export function completeHost(host: string, namespace: string | undefined): string {
  return namespace === undefined || /[.*]/.test(host) ? host : `${host}.${namespace}.svc.cluster.local`;
}

/** Finds the items that name a host without trying each, since a mesh has thousands of both. */
export class HostIndex<T> {
  private readonly entries: Map<string, { pattern: string; item: T }[]>;

  constructor(items: T[], hostsOf: (item: T) => string[]) {
    const entries = items.flatMap((item) =>
      [...new Set(hostsOf(item))].map((pattern) => ({ pattern, item })),
    );
    this.entries = groupBy(entries, ({ pattern }) => (pattern.startsWith("*") ? "*" : indexOfHost(pattern)));
  }

  matching(host: string): T[] {
    const entries = [indexOfHost(host), "*"].flatMap((key) => this.entries.get(key) ?? []);
    return [...new Set(entries.filter(({ pattern }) => hostMatches(pattern, host)).map(({ item }) => item))];
  }
}
