/** Whether the roles that one proxy runs fit its listeners, and each other. */
import type { Role } from "../filter/envoy-filter.ts";
import type { Field } from "../io/field.ts";
import { type Finding, finding } from "./finding.ts";
import { checkSidecarMix } from "./mix.ts";
import { isOn, type Plugin } from "./plugin.ts";

export type Listener = "inbound" | "outbound" | "gateway" | "waypoint";

/** The listeners of one kind in one proxy, and the plugins that a request passes there. */
export interface Chain {
  /** Absent for a listener that does not say which way it faces. */
  listener?: Listener;
  plugins: Plugin[];
}

const LISTENERS: Record<Listener, { name: string; roles: Role[] }> = {
  inbound: { name: "an inbound listener", roles: ["inbound"] },
  outbound: { name: "a sidecar's outbound listener", roles: ["outbound"] },
  gateway: { name: "a gateway", roles: ["edge", "relay"] },
  waypoint: { name: "a waypoint", roles: ["relay"] },
};

/** Whether the role is for a proxy that has no app. */
export function isGatewayRole({ role }: Plugin): boolean {
  return role === "edge" || role === "relay";
}

/** `who` names the proxy, as the subject of a sentence. */
export function checkRoles(who: string, chains: Chain[]): Finding[] {
  const sidecar = chains.filter(({ listener }) => listener !== "gateway" && listener !== "waypoint");
  return [...chains.flatMap((chain) => checkChain(who, chain)), ...checkPair(who, sidecar)];
}

function checkChain(who: string, { listener, plugins }: Chain): Finding[] {
  const needs = listener && LISTENERS[listener];
  return plugins.flatMap((plugin, index) => {
    const { name, role } = plugin;
    if (role === undefined) return [];
    if (needs && !needs.roles.includes(role)) {
      const message = `In ${who}, ${name} has the role ${role} but runs on ${needs.name}.`;
      const fix = `Only the ${needs.roles.join(" or ")} role belongs there. Narrow its selector or match, or change the role.`;
      return [finding("error", "wrong-role", plugin.config.get("role"), message, fix)];
    }
    const earlier = plugins
      .slice(0, index)
      .find((other) => other.role === role || (isGatewayRole(other) && isGatewayRole(plugin)));
    if (!earlier) return [];
    const what = earlier.role === role ? `the ${role} role` : "the filter";
    const message = `In ${who}, ${what} runs twice: as ${earlier.name} and as ${name}.`;
    const fix = "One does not override the other. Remove one, or select pods by different values of a label.";
    return [finding("error", "duplicate-role", plugin.field, message, fix)];
  });
}

function checkPair(who: string, chains: Chain[]): Finding[] {
  const plugins = chains.flatMap((chain) => chain.plugins);
  // A plugin without a role has been reported, and is probably the one that would be missed here.
  if (plugins.some(({ role }) => role === undefined)) return [];
  const inbound = plugins.find(({ role }) => role === "inbound");
  const outbound = plugins.filter(({ role }) => role === "outbound");
  if (inbound && outbound.length > 0) {
    const apart = outbound.find(({ vmId }) => vmId !== inbound.vmId);
    if (!apart) return checkSidecarMix(inbound, outbound);
    const message =
      `In ${who}, ${inbound.name} has the vm_id "${inbound.vmId}" and ${apart.name} "${apart.vmId}". ` +
      `They share no data, so every error is claimed.`;
    const fix = "Give both one vm_id. Under Istio, load both through the same API.";
    return [
      finding("error", "vm-id-mismatch", apart.field.get("vm_config", "vm_id").or(apart.field), message, fix),
    ];
  }
  const lone = inbound ?? outbound[0];
  if (!lone) return [];
  const missing = inbound ? "outbound" : "inbound";
  const message = `In ${who}, the ${missing} role is missing, so callers will retry the errors that it only passes on.`;
  const fix = `Add the ${missing} filter that "buckstop render" prints, for the same proxies as ${lone.name}.`;
  // A service that makes no calls needs no outbound listener, and one that takes no requests no inbound one.
  const hasListener = chains.some((chain) =>
    chain.listener ? chain.listener === missing : chain.plugins.length === 0,
  );
  return [finding(hasListener ? "error" : "info", "missing-role", lone.field, message, fix)];
}

/** Whose requests a gateway takes. One that shows no sign of either is trusted to have the right role. */
export type Facing = "clients" | "mesh" | "unknown";

/** By its name and labels. An "internal" load balancer may well serve clients that are outside the mesh. */
export function facingByName(name: string): Facing {
  if (/egress|east-?west|cross-network|(cluster|knative)-local/.test(name)) return "mesh";
  return /ingress|public/.test(name) && !/internal|private/.test(name) ? "clients" : "unknown";
}

export function checkGateway(who: string, at: Field, facing: Facing, plugins: Plugin[]): Finding[] {
  const edge = plugins.find(({ role }) => role === "edge");
  const relay = plugins.find(({ role }) => role === "relay");
  if (facing === "mesh" && edge) {
    const message =
      `${who} carries the mesh's own calls, but ${edge.name} gives it the edge role. ` +
      `That hides the marks from the callers behind it, and they retry again.`;
    const fix = 'Give it the relay role: see --relay-selector of "buckstop render istio".';
    return [finding("warning", "wrong-role", at, message, fix)];
  }
  if (facing === "mesh") {
    // An east-west gateway passes TLS through, and so sees no request.
    if (relay || /east-?west|cross-network/.test(who)) return [];
    const message = `${who} carries the mesh's own calls without the relay role, so its retries multiply theirs.`;
    return [finding("info", "no-relay", at, message, 'See --relay-selector of "buckstop render istio".')];
  }
  if (edge || (relay && facing === "unknown")) return [];
  const message =
    `${who} is a gateway without the edge role: clients see the filter's headers and can forge them, ` +
    `and "buckstop blame" has no roots to count at.`;
  const fix =
    'Give its pods the gateway label of "buckstop render istio", or see "render envoy-gateway" or "render envoy". ' +
    "If only the mesh calls it, give it the relay role instead.";
  return [finding("warning", "no-edge-filter", at, message, fix)];
}

export function checkWaypoint(who: string, at: Field, plugins: Plugin[]): Finding[] {
  const relay = plugins.find(({ role }) => role === "relay");
  if (!relay) {
    const message = `${who} is a waypoint of Istio's ambient mode without the relay role, so nothing limits its retries.`;
    return [finding("warning", "ambient", at, message, 'See --waypoint of "buckstop render istio".')];
  }
  if (!isOn(relay, "retryBucket") && !relay.config.get("retryBudget").present) {
    const message = `A waypoint cannot tell who owns an error, and ${relay.name} has no retry bucket or budget to stop a storm.`;
    return [finding("warning", "ambient", relay.config, message, 'Set "preset": "adaptive".')];
  }
  const message = `${who} is a waypoint, where the filter is experimental. It limits retries hop by hop, and names no owners.`;
  return [finding("info", "ambient", at, message, "Try it in a staging cluster first.")];
}
