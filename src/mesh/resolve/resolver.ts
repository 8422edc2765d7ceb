/** The retries of a call: from its proxy's own config where that is among the inputs, else from the manifests. */
import { distinct } from "../../io/collections.ts";
import { atGateway, isGateway } from "./at-gateway.ts";
import { atWaypoint, dataPlaneOf, usesWaypoint } from "./at-waypoint.ts";
import type { Call, Reading, Resolution } from "../call.ts";
import { Proxy } from "../envoy/proxies.ts";
import { type Gap, gapsIn } from "../gaps.ts";
import { type HostIndex, serviceNamed } from "../hosts.ts";
import { inSidecar } from "./in-sidecar.ts";
import { inboundDefaultOf } from "../inbound.ts";
import { Inventory } from "../inventory.ts";
import { describeManifest, type Manifest } from "../manifests.ts";
import type { Passage } from "./passage.ts";
import { retryLimitsIn } from "../retry-limits.ts";
import { multipliesOn, retriesOfErrors } from "../retry-policy.ts";
import { type EffectivePolicy, NOT_ROUTED } from "../route.ts";
import type { MeshSource } from "../sources.ts";
import { type Choose, keyOf, underEveryDoubt, type Unknown } from "../unknown.ts";
import { namesOfCaller, Viewpoint } from "./viewpoint.ts";

export class Resolver {
  /** Files that may set retries, and could not be read. */
  readonly unread: Unknown[];
  private readonly inventory: Inventory;
  private readonly gaps: Gap[];
  private readonly limits: HostIndex<Manifest>;
  private readonly proxies: Proxy[];

  constructor(sources: MeshSource[]) {
    this.unread = sources.flatMap(({ unread }) => unread);
    this.inventory = new Inventory(sources.flatMap(({ manifests }) => manifests));
    this.gaps = gapsIn(this.inventory);
    this.limits = retryLimitsIn(this.inventory);
    this.proxies = sources.flatMap(({ proxies }) => proxies).map((document) => new Proxy(document));
  }

  /** Undefined if the inputs say nothing at all about the call. */
  resolve(call: Call): Resolution | undefined {
    const found = this.fromOwnProxy(call) ?? this.fromTheRest(call);
    if (!found) return undefined;
    const site = { protocol: call.protocol, isDefault: found.effective.from.endsWith("default") };
    const retries = found.unknown.reduce(
      (most, { leaves }) => Math.min(most, leaves?.(site) ?? most),
      found.retries,
    );
    return { ...found, retries, uncounted: found.retries - retries, unknown: distinct(found.unknown, keyOf) };
  }

  private fromOwnProxy(call: Call): Reading | undefined {
    const names = namesOfCaller(call.caller);
    const own = this.proxies.filter((proxy) =>
      call.waypoint ? proxy.isWaypoint : names.some((name) => proxy.isOf(name)),
    );
    const [least, ...others] = own
      .flatMap((proxy) => proxy.resolve(call) ?? [])
      .sort((a, b) => a.retries - b.retries);
    if (!least) return undefined;
    const unknown = [least, ...others].flatMap((one) => one.unknown);
    if (others.every(({ retries }) => retries === least.retries)) return { ...least, unknown };
    const what = own.map(({ source }) => source).join(", ");
    const reason = "these proxies of one caller do not have the same routes";
    return { ...least, unknown: [...unknown, { cause: "conflict", what, reason }] };
  }

  /** Another proxy's routes are a guess at the caller's, and a reason for doubt if they may be its own. */
  private fromTheRest(call: Call): Reading | undefined {
    const found = this.inventory.all.length > 0 ? this.fromManifests(call) : undefined;
    const others = this.proxies.filter((proxy) => !found || proxy.names.length === 0);
    const reason =
      "it is not known to be the caller's proxy. Give the caller's own dump, or name the file after the caller";
    const guesses = others.flatMap((proxy) => {
      const guess = proxy.resolve(call);
      return guess && guess.retries !== found?.retries ? { guess, what: proxy.source } : [];
    });
    const [least] = guesses.sort((a, b) => a.guess.retries - b.guess.retries);
    if (!least) return found;
    const { unknown, ...rest } = found ?? least.guess;
    const leaves = (): number => least.guess.retries;
    return { ...rest, unknown: [...unknown, { cause: "missing", what: least.what, reason, leaves }] };
  }

  private fromManifests(call: Call): Reading {
    // The guesses of every outcome count, since any of them may be the one that holds.
    const met: Unknown[] = [];
    const { least, doubts } = underEveryDoubt(
      (choose) => {
        const outcome = this.under(choose, call);
        met.push(...outcome.unknown);
        return outcome;
      },
      ({ retries }) => retries,
    );
    return { ...least, unknown: [...met, ...doubts, ...this.unread] };
  }

  private under(choose: Choose, call: Call): Reading {
    const view = new Viewpoint(this.inventory, namesOfCaller(call.caller), choose);
    const { namespace } = view;
    const passages = passagesOf(call, view);
    const retriesOf = ({ policy, unknown }: EffectivePolicy): number =>
      unknown ? 0 : retriesOfErrors(policy, call.protocol);
    const mostOf = (policies: EffectivePolicy[]): EffectivePolicy =>
      policies.reduce(
        (most, next) => (retriesOf(next) > retriesOf(most) ? next : most),
        policies[0] ?? NOT_ROUTED,
      );
    const hops = passages.map(({ policies }) => mostOf(policies));
    const sites = passages.map(({ proxy, gateway }) =>
      proxy === "waypoint"
        ? { proxy, host: call.host, namespace: serviceNamed(call.host)?.namespace }
        : { proxy, gateway, host: call.host, namespace, knowsLabel: view.knowsLabel.bind(view) },
    );
    const isOfIstio = passages.some(({ proxy }) => proxy !== "Envoy Gateway");
    const limits = [
      ...(isOfIstio ? this.limits.matching(call.host) : []),
      ...passages.flatMap(({ limitedBy = [] }) => limitedBy),
    ];
    return {
      retries: hops.reduce((attempts, hop) => attempts * (retriesOf(hop) + 1), 1) - 1,
      effective: mostOf(hops),
      unknown: [
        ...passages.flatMap(({ policies }) => policies.flatMap(({ unknown }) => unknown ?? [])),
        ...this.gaps.filter(({ reaches }) => sites.some(reaches)).map(({ unknown }) => unknown),
        ...(call.waypoint || call.protocol === "grpc" ? [] : inboundRetries(view)),
      ],
      limitedBy: [...new Set(limits.map(describeManifest))],
      istio: { version: view.plane.version?.minor, showsMeshConfig: view.plane.meshConfigs.length > 0 },
    };
  }
}

/** The proxies that may retry the call. A gateway and a waypoint behind it each do. */
function passagesOf(call: Call, view: Viewpoint): Passage[] {
  if (isGateway(call, view))
    return [atGateway(call, view), ...(call.waypoint ? [atWaypoint(call, view)] : [])];
  if (call.waypoint) return [atWaypoint(call, view)];
  const dataPlane = call.caller.proxy ?? dataPlaneOf(view);
  if (dataPlane === "sidecar") return [inSidecar(call, view)];
  return dataPlane === "ambient" && usesWaypoint(call, view) ? [atWaypoint(call, view)] : [];
}

function inboundRetries({ plane }: Viewpoint): Unknown[] {
  const inbound = inboundDefaultOf(plane);
  if (!inbound || !multipliesOn(inbound.policy).includes("http")) return [];
  const reason = "with it the callee's sidecar retries its own app too, which the figures leave out";
  return [{ cause: "patch", what: "defaultInboundHttpRetryPolicy", reason, field: inbound.field }];
}
