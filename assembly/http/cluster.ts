// What the name of an Envoy cluster says about where its calls go.

import { Builder, Bytes, Char, isDigit, scratch } from "../bytes";

@unmanaged
export class Cluster {
  /** The part of the name that people know the dependency by. */
  service: Bytes = Bytes.empty();
  private subset: Bytes = Bytes.empty();
  private isIstio: bool = false;

  static parse(name: Bytes): Cluster {
    const cluster = scratch<Cluster>();
    cluster.service = name;
    cluster.subset = Bytes.empty();
    // Istio's outbound|PORT|SUBSET|HOST, and a waypoint's inbound-vip|PORT|http/SUBSET|HOST.
    const fromSubset = name.after(Char.Pipe).after(Char.Pipe);
    const isWaypoint = name.startsWith("inbound-vip|");
    if ((isWaypoint || name.startsWith("outbound|")) && !fromSubset.after(Char.Pipe).isEmpty) {
      const subset = fromSubset.before(Char.Pipe);
      cluster.isIstio = true;
      cluster.service = fromSubset.after(Char.Pipe);
      cluster.subset = isWaypoint ? subset.after(Char.Slash) : subset;
    } else if (isGatewayRule(name)) {
      cluster.service = nameOfGatewayRule(name.after(Char.Slash));
    }
    return cluster;
  }

  /** Istio does not say whether a subset is outside the mesh, so it is taken to be unless it is of a Service. */
  get mayBeExternal(): bool {
    return !this.subset.isEmpty && !this.service.contains(".svc.");
  }

  /**
   * What sets a call apart from others that have the same service: a subset, and the host that it asked for, if
   * the cluster leads to many, as a wildcard's or an egress gateway's does. Empty if nothing does.
   */
  branch(host: Bytes): Bytes {
    const leadsToMany = this.isIstio
      ? !isAddress(host) && !host.before(Char.Dot).equals(this.service.before(Char.Dot))
      : this.service.is("AllowAnyDynamicDNSCluster");
    if (host.isEmpty || !leadsToMany) return this.subset;
    return Builder.create().bytes(this.subset).byte(Char.Pipe).bytes(host).finish();
  }
}

export function hostOf(authority: Bytes): Bytes {
  const isIpv6 = authority.at(0) == Char.OpenBracket;
  return (isIpv6 ? authority.slice(1).before(Char.CloseBracket) : authority.before(Char.Colon)).toLowerCase();
}

/** No top-level domain ends in a digit. */
function isAddress(host: Bytes): bool {
  return host.contains(":") || (isDigit(host.at(0)) && isDigit(host.at(host.length - 1)));
}

/** Envoy Gateway names clusters and routes httproute/NAMESPACE/NAME/rule/N. */
export function isGatewayRule(name: Bytes): bool {
  return (name.startsWith("httproute/") || name.startsWith("grpcroute/")) && name.contains("/rule/");
}

function nameOfGatewayRule(path: Bytes): Bytes {
  const fromName = path.after(Char.Slash);
  const rule = fromName.after(Char.Slash).after(Char.Slash).before(Char.Slash);
  const namespace = path.before(Char.Slash);
  const name = Builder.create().bytes(fromName.before(Char.Slash)).byte(Char.Dot).bytes(namespace);
  return (rule.is("0") ? name : name.text(".rule-").bytes(rule)).finish();
}
