import type { Role } from "../filter/envoy-filter.ts";
import type { Field } from "../io/field.ts";
import { type Finding, finding } from "./finding.ts";
import type { Plugin } from "./plugin.ts";

/** The listeners of one direction in one proxy, and the plugins that a request passes there. */
export interface Chain {
  /** The role that belongs there. Absent for a listener that does not say which way it faces. */
  needs?: Role;
  plugins: Plugin[];
}

const LISTENERS: Record<Role, string> = {
  inbound: "an inbound listener",
  outbound: "a sidecar's outbound listener",
  edge: "a gateway",
};

/** Whether the roles that one proxy runs fit together. `who` names the proxy, as the subject of a sentence. */
export function checkRoles(who: string, chains: Chain[]): Finding[] {
  const sidecar = chains.filter(({ needs }) => needs !== "edge");
  return [...chains.flatMap((chain) => checkChain(who, chain)), ...checkPair(who, sidecar)];
}

export function noEdgeFilter(who: string, at: Field): Finding {
  return finding(
    "warning",
    "no-edge-filter",
    at,
    `${who} is a gateway without the edge role: clients see the filter's headers and can forge them, ` +
      `and "buckstop blame" has no roots to count at.`,
    'Give its pods the gateway label of "buckstop render istio", or add the edge filter of "buckstop render envoy".',
  );
}

function checkChain(who: string, { needs, plugins }: Chain): Finding[] {
  return plugins.flatMap((plugin, index) => {
    const { name, role } = plugin;
    if (role === undefined) return [];
    if (needs !== undefined && role !== needs) {
      const message = `In ${who}, ${name} has the role ${role} but runs on ${LISTENERS[needs]}.`;
      const fix = `Only the ${needs} role belongs there. Narrow its selector or match, or change the role.`;
      return [finding("error", "wrong-role", plugin.config.get("role"), message, fix)];
    }
    const earlier = plugins.slice(0, index).find((other) => other.role === role);
    if (!earlier) return [];
    const message = `In ${who}, the ${role} role runs twice: as ${earlier.name} and as ${name}.`;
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
    if (!apart) return [];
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
  const message = `In ${who}, the ${missing} role is missing, so errors that are only passed on are not unclaimed.`;
  const fix = `Add the ${missing} filter that "buckstop render" prints, for the same proxies as ${lone.name}.`;
  // A service that makes no calls needs no outbound listener, and one that takes no requests no inbound one.
  const hasListener = chains.some((chain) =>
    chain.needs ? chain.needs === missing : chain.plugins.length === 0,
  );
  return [finding(hasListener ? "error" : "info", "missing-role", lone.field, message, fix)];
}
