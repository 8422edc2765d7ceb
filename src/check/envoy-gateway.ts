/** The policies that put the filter on Envoy Gateway's proxies. */
import { DEFAULT_HEADER_PREFIX } from "../filter/envoy-filter.ts";
import { embeddedDocument } from "../io/documents.ts";
import type { Field } from "../io/field.ts";
import { sectionsTargeted, type Target, targetOf, targetRefsOf } from "../mesh/gateways.ts";
import { describeManifest, type Manifest } from "../mesh/manifests.ts";
import { filterReport } from "./check-plugins.ts";
import { distinct, groupBy } from "../io/collections.ts";
import { type Finding, finding } from "./finding.ts";
import { checkFirstWasm, envoyProxyOf, envoyVersionsOf } from "./gateway-versions.ts";
import type { Mesh } from "./mesh.ts";
import { envoyPlugin, extensionPlugin, type Plugin } from "./plugin.ts";
import { checkHeaderPrefix, checkLabels, labelExtractedBy, labelsExtractedIn } from "./proxy-settings.ts";
import { merge, type Report } from "./report.ts";
import { checkGateway, checkRoles, facingByName } from "./roles.ts";

/** A plugin, put on one of Envoy's listeners or, without one, on all that its policy targets. */
export interface Attachment {
  policy: Manifest;
  plugin: Plugin;
  listener?: string;
}

export function attachmentsIn(manifests: Manifest[]): Attachment[] {
  return manifests.flatMap((policy): Attachment[] => {
    if (policy.kind === "EnvoyExtensionPolicy") {
      const entries = policy.root.get("spec", "wasm").items();
      return entries
        .flatMap((entry) => extensionPlugin(policy, entry) ?? [])
        .map((plugin) => ({ policy, plugin }));
    }
    return jsonPatchesOf(policy).flatMap((patch) => {
      const plugin = envoyPlugin(patch.get("operation", "value"));
      return plugin ? [{ policy, plugin, listener: patch.get("name").text() ?? "" }] : [];
    });
  });
}

export function jsonPatchesOf({ kind, root }: Manifest): Field[] {
  return kind === "EnvoyPatchPolicy" ? root.get("spec", "jsonPatches").items() : [];
}

export function checkEnvoyGateway(mesh: Mesh, all: Attachment[]): Report {
  const attachments = all.filter(({ policy }) => mesh.isLastCopy(policy));
  const inSight = mesh.gateways.all
    .map(targetOf)
    .filter((one) => mesh.gateways.controllerOf(one) === "Envoy Gateway");
  const named = attachments.flatMap(({ policy }) =>
    targetRefsOf(policy)
      .filter((reference) => reference.get("kind").text() === "Gateway")
      .map((reference) => mesh.gateways.named(reference, policy)),
  );
  const isInstalled = attachments.length + mesh.installations.length > 0;
  const gateways = isInstalled ? distinct([...inSight, ...named], nameOf) : [];
  return merge(
    {
      filters: distinct(all, ({ policy, plugin }) => `${describeManifest(policy)} ${plugin.configText}`).map(
        ({ policy, plugin }) => filterReport(plugin, describeTargets(policy)),
      ),
      findings: distinct(attachments, ({ policy }) => policy).flatMap(({ policy }) => checkStatus(policy)),
    },
    ...gateways.map((gateway) => checkOne(gateway, attachments, mesh)),
    ...(attachments.length > 0 ? [] : inSight.length > 0 ? inSight : [undefined]).map((gateway) => ({
      findings: checkFirstWasm(envoyVersionsOf(gateway, mesh), "warning"),
    })),
    ...distinct([...inSight, ...named], nameOf).map((gateway) => checkArrival(gateway, attachments, mesh)),
  );
}

/** Takes a gateway that may be about to get the filter. One whose Wasm policy has taken is past the danger. */
function checkArrival(gateway: Target, all: Attachment[], mesh: Mesh): Partial<Report> {
  const isOn = (policy: Manifest): boolean => sectionsTargeted(policy, gateway).length > 0;
  if (!all.some(({ policy }) => isOn(policy))) return {};
  const loadsWasm = (policy: Manifest): boolean =>
    policy.root.get("spec", "wasm").present ||
    policy.root.get("spec", "jsonPatches").find("vm_config").length > 0;
  const hasTaken = (policy: Manifest): boolean =>
    conditionsOf(policy).length > 0 && checkStatus(policy).length === 0;
  const runsWasm = mesh.manifests.some((policy) => loadsWasm(policy) && isOn(policy) && hasTaken(policy));
  const versions = envoyVersionsOf(gateway, mesh);
  return {
    findings: checkFirstWasm(versions, runsWasm ? "info" : "error"),
    notSeen:
      versions.length > 0 || runsWasm
        ? []
        : ["Envoy Gateway's version. Before 1.9, its proxies can crash when the filter arrives"],
  };
}

function conditionsOf({ root }: Manifest): Field[] {
  return root
    .get("status")
    .find("conditions")
    .flatMap((conditions) => conditions.items());
}

function nameOf({ namespace, name }: Target): string {
  return `Gateway ${namespace ? `${namespace}/` : ""}${name}`;
}

function describeTargets(policy: Manifest): string | undefined {
  const names = targetRefsOf(policy).map((one) => `${one.get("kind").text()} ${one.get("name").text()}`);
  return names.length > 0
    ? names.join(", ") + (policy.namespace ? ` in ${policy.namespace}` : "")
    : undefined;
}

/** A policy that is read back from a cluster says whether it took. */
function checkStatus(policy: Manifest): Finding[] {
  return conditionsOf(policy)
    .filter((one) =>
      /^(Accepted|Programmed) False$|^Overridden True$/.test(
        `${one.get("type").text()} ${one.get("status").text()}`,
      ),
    )
    .map((condition) => {
      const message = `Envoy Gateway did not apply all of ${describeManifest(policy)}: ${condition.get("message").text()}`;
      return finding(
        "error",
        "filter-not-loaded",
        condition,
        message,
        "Mend what the policy's status names.",
      );
    });
}

function checkOne(gateway: Target, all: Attachment[], mesh: Mesh): Partial<Report> {
  const who = nameOf(gateway);
  const attachments = all.filter(({ policy }) => sectionsTargeted(policy, gateway).length > 0);
  const plugins = attachments.map(({ plugin }) => plugin);
  const everywhere = attachments.filter(({ listener }) => listener === undefined);
  const patched = groupBy(
    attachments.filter(({ listener }) => listener !== undefined),
    ({ listener }) => listener,
  );
  const chains = [[], ...patched.values()].map((own) => ({
    listener: "gateway" as const,
    plugins: [...own, ...everywhere].map(({ plugin }) => plugin),
  }));
  const at = gateway.manifest?.root ?? plugins[0]?.field;
  const findings = [
    ...checkRoles(who, chains),
    ...(at ? checkGateway(who, at, facingByName(gateway.name), plugins) : []),
    ...(patched.size > 0 && everywhere.length === 0 ? checkListeners(gateway, [...patched.keys()]) : []),
  ];
  if (plugins.length === 0) return { findings };
  return merge({ findings }, checkBootstrap(gateway, plugins, mesh));
}

/** Envoy has one listener for each port, named after the first of the Gateway's there, or after the port. */
function checkListeners(gateway: Target, patched: (string | undefined)[]): Finding[] {
  const listeners = gateway.manifest?.root.get("spec", "listeners").items() ?? [];
  return distinct(listeners, (listener) => listener.get("port").text())
    .filter((listener) => /^HTTPS?$/.test(listener.get("protocol").text() ?? ""))
    .filter((listener) => {
      const [name, port] = [listener.get("name").text(), listener.get("port").text()];
      return !patched.some((one) => one?.endsWith(`/${gateway.name}/${name}`) || one === `tcp-${port}`);
    })
    .map((listener) => {
      const message = `No patch puts the filter on the listener ${listener.get("name").text()} of ${nameOf(gateway)}.`;
      const fix = 'Name it with --listener of "buckstop render envoy-gateway".';
      return finding("warning", "listener-not-covered", listener, message, fix);
    });
}

function checkBootstrap(gateway: Target, plugins: Plugin[], mesh: Mesh): Partial<Report> {
  const proxy = gateway.manifest && envoyProxyOf(gateway.manifest, mesh);
  if (!proxy) return { notSeen: [`the EnvoyProxy of ${nameOf(gateway)}, and so its stat tags`] };
  const bootstrap = proxy.root.get("spec", "bootstrap");
  const written = embeddedDocument(bootstrap.get("value"));
  const values = bootstrap
    .get("jsonPatches")
    .items()
    .map((patch) => patch.get("value"));
  const tags = [
    ...labelsExtractedIn(written),
    ...values.flatMap((value) => [
      ...[value, ...value.items()].flatMap(labelExtractedBy),
      ...labelsExtractedIn(value),
    ]),
  ];
  const fix = 'Patch its EnvoyProxy with the output of "buckstop render stat-tags".';
  return {
    findings: [
      ...checkLabels(nameOf(gateway), bootstrap.or(proxy.root), tags, fix),
      ...checkHeaderPrefix("warning", plugins, written.get("header_prefix").text() ?? DEFAULT_HEADER_PREFIX),
    ],
  };
}
