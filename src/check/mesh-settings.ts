import { embeddedDocument } from "../io/documents.ts";
import { DEFAULT_HEADER_PREFIX, LABELS } from "../filter/envoy-filter.ts";
import type { Field } from "../io/field.ts";
import { describeManifest, type Manifest } from "../mesh/manifests.ts";
import { STAT_TAGS_ANNOTATION } from "../mesh/istio.ts";
import type { Finding } from "./finding.ts";
import type { Plugin } from "./plugin.ts";
import type { Workload } from "./pods.ts";
import {
  ambient,
  checkHeaderPrefix,
  checkLabels,
  CRASHING_VERSIONS,
  liveInstallCrash,
  noAttemptCount,
} from "./proxy-settings.ts";

const ISTIO_IMAGE = /(?:^|\/)(?:proxyv2|pilot):(.*)$/;

/** Checks how Istio itself is installed and set up. */
export function checkMesh(
  manifests: Manifest[],
  meshConfig: Field | undefined,
  plugins: Plugin[],
): Finding[] {
  const [override] = manifests.flatMap(headerPrefixesIn);
  return [
    ...manifests.flatMap(checkAmbient),
    ...checkVersions(manifests),
    ...(meshConfig ? checkAttemptCount("The mesh", meshConfig.get("defaultConfig")) : []),
    // With no override in sight, Istio's own prefix is likely but not certain.
    ...checkHeaderPrefix(override ? "error" : "warning", plugins, override ?? DEFAULT_HEADER_PREFIX),
  ];
}

/** Checks the pod template of a workload that runs the filter. */
export function checkWorkload({ name, metadata }: Workload, meshConfig: Field | undefined): Finding[] {
  const annotations = metadata.get("annotations");
  const proxyConfig = embeddedDocument(annotations.get("proxy.istio.io/config"));
  const configured = meshConfig?.get("defaultConfig", "extraStatTags");
  const tags = [
    // Istio does not trim these, so a space after a comma spoils the name.
    ...(annotations.get(STAT_TAGS_ANNOTATION).text()?.split(",") ?? []),
    ...((proxyConfig.get("extraStatTags").present ? proxyConfig.get("extraStatTags") : configured)?.texts() ??
      []),
  ];
  const at = annotations.get(STAT_TAGS_ANNOTATION).or(metadata);
  const fix = `Annotate its pods with ${STAT_TAGS_ANNOTATION}: ${LABELS.join(",")}`;
  return [
    ...checkLabels(name, at, (label) => tags.includes(label), fix),
    ...checkAttemptCount(name, proxyConfig),
  ];
}

function checkAttemptCount(who: string, proxyConfig: Field): Finding[] {
  const disabled = proxyConfig.get("proxyHeaders", "attemptCount", "disabled");
  return disabled.isTrue()
    ? [noAttemptCount(who, disabled, "Remove proxyHeaders.attemptCount.disabled.")]
    : [];
}

/** A bootstrap is changed by an EnvoyFilter, or by the ConfigMap that `bootstrapOverride` names. */
function headerPrefixesIn({ kind, root }: Manifest): string[] {
  const fields = [
    ...(kind === "EnvoyFilter" ? root.get("spec").find("header_prefix") : []),
    ...(kind === "ConfigMap"
      ? [embeddedDocument(root.get("data", "custom_bootstrap.json")).get("header_prefix")]
      : []),
  ];
  return fields.flatMap((field) => field.text() ?? []);
}

function checkAmbient(manifest: Manifest): Finding[] {
  const { root } = manifest;
  const signs: [Field, string][] = [
    [root.get("metadata", "labels", "istio.io/dataplane-mode"), "ambient"],
    [root.get("spec", "template", "metadata", "labels", "istio.io/dataplane-mode"), "ambient"],
    [root.get("spec", "gatewayClassName"), "istio-waypoint"],
    [root.get("spec", "profile"), "ambient"],
  ];
  const [sign] = signs.find(([field, value]) => field.text() === value) ?? [];
  return sign ? [ambient(`${describeManifest(manifest)} uses Istio's ambient mode`, sign)] : [];
}

/** One finding for each release, however many pods run it. */
function checkVersions(manifests: Manifest[]): Finding[] {
  const versions = manifests.flatMap(istioVersionsIn);
  return CRASHING_VERSIONS.flatMap(({ envoy, istio }) => {
    const [at] =
      versions.find(([, version]) =>
        `${version.replace(/^v/, "")}.`.replace("-", ".").startsWith(`${istio}.`),
      ) ?? [];
    return at ? [liveInstallCrash("warning", `The proxy of Istio ${istio} (Envoy ${envoy})`, at)] : [];
  });
}

function istioVersionsIn({ kind, root }: Manifest): [at: Field, version: string][] {
  const spec = root.get("spec");
  if (kind === "IstioOperator" || kind === "Istio") {
    const version = spec.get("tag").or(spec.get("version"));
    return [[version, version.text() ?? ""]];
  }
  const pod = spec.get("template", "spec").or(spec);
  const containers = [...pod.get("containers").items(), ...pod.get("initContainers").items()];
  return containers
    .map((container) => container.get("image"))
    .map((image) => [image, ISTIO_IMAGE.exec(image.text() ?? "")?.[1] ?? ""]);
}
