import { UserError } from "../../errors.ts";
import type { Link, Node } from "../analysis/mesh.ts";
import type { Outage } from "../analysis/outage.ts";
import type { Service } from "../graph.ts";
import type { Study } from "../study.ts";
import type { Part } from "./scenario.ts";

export function outageOf({ outages }: Study, service: Service): Outage {
  const outage = outages.find((candidate) => candidate.service === service);
  if (!outage) throw new UserError(`--fail: no root calls ${service.name}, so its outage causes no retries.`);
  return outage;
}

/** Every root and call that leads to the failing service, in the proportions of the input. */
export function wholePart({ links, roots }: Outage): Part {
  return {
    links: new Map(links.map((link) => [link, link.share])),
    entries: new Map(roots.map((root) => [root, root.entries])),
  };
}

/** The links in the outage that carry traffic, each with the attempts on it if every layer above retries. */
function stormTraffic({ links }: Outage): Map<Link, number> {
  const received = new Map<Node, number>();
  const traffic = new Map<Link, number>();
  for (const link of links.toReversed()) {
    const requests = link.from.entries + (received.get(link.from) ?? 0);
    if (requests === 0) continue;
    traffic.set(link, requests * link.callsPerRequest * (1 + link.retries) * (1 + link.appRetries));
    received.set(link.to, (received.get(link.to) ?? 0) + traffic.get(link)!);
  }
  return traffic;
}

/**
 * At most `size` services above a failing one, few enough to run on real Envoy. It climbs the way that
 * brings the most load, and then adds the next heaviest callers. Its requests are those that lead to the
 * failure: each endpoint always makes its most frequent call.
 */
export function smallPart(outage: Outage, size: number): Part {
  const traffic = stormTraffic(outage);
  const heaviestFirst = [...traffic.keys()].sort((a, b) => traffic.get(b)! - traffic.get(a)!);
  const services = new Set([outage.service]);
  const nodes = new Set(outage.failing);
  const nextInto = (isTarget: (node: Node) => boolean): Link | undefined =>
    heaviestFirst.find(
      ({ from, to }) =>
        isTarget(to) && !nodes.has(from) && (services.has(from.service) || services.size < size),
    );
  for (let link = nextInto((node) => nodes.has(node)); link;) {
    const { from } = link;
    nodes.add(from);
    services.add(from.service);
    link = nextInto((node) => node === from) ?? nextInto((node) => nodes.has(node));
  }

  const links = new Set(heaviestFirst.filter(({ from, to }) => nodes.has(from) && nodes.has(to)));
  const inPart = (link: Link): boolean => links.has(link);
  const topShare = ({ calls }: Node): number => Math.max(...calls.filter(inPart).map((link) => link.share));
  const entries = [...nodes].filter((node) => node.calls.some(inPart) && !node.callers.some(inPart));
  return {
    links: new Map([...links].map((link) => [link, link.share / topShare(link.from)])),
    entries: new Map(entries.map((node) => [node, 1])),
  };
}
