/** How Istio itself is installed and set up, for the mesh and for single pods. */
import { DEFAULT_HEADER_PREFIX } from "../filter/envoy-filter.ts";
import { embeddedDocument } from "../io/documents.ts";
import { type Field, formatPlace } from "../io/field.ts";
import { meshSetting, proxyVersionsIn } from "../mesh/control-planes.ts";
import { mayShareNamespace } from "../mesh/hosts.ts";
import { STAT_TAGS_ANNOTATION } from "../mesh/istio.ts";
import { describeManifest, type Manifest } from "../mesh/manifests.ts";
import { envoyOfIstio } from "../mesh/versions.ts";
import type { Finding } from "./finding.ts";
import type { Mesh } from "./mesh.ts";
import type { Workload } from "../mesh/workloads.ts";
import {
  checkHeaderPrefix,
  checkLabels,
  crashesOnFirstWasm,
  labelsExtractedIn,
  liveInstallCrash,
  noAttemptCount,
} from "./proxy-settings.ts";
import { merge, type PassedOver, passOver, type Report } from "./report.ts";

const BOOTSTRAP_OVERRIDE = "sidecar.istio.io/bootstrapOverride";

export function checkSettings(mesh: Mesh): Report {
  const { manifests, installations, controlPlanes, workloads } = mesh;
  const [override] = manifests.flatMap(headerPrefixesIn);
  const plugins = installations.map(({ plugin }) => plugin);
  const findings = [
    ...checkVersions(mesh),
    ...controlPlanes.flatMap(({ meshConfigs }) =>
      meshConfigs.flatMap((config) => checkAttemptCount("The mesh", config.get("defaultConfig"))),
    ),
    // With no override in sight, Istio's own prefix is likely but not certain.
    ...checkHeaderPrefix(override ? "error" : "warning", plugins, override ?? DEFAULT_HEADER_PREFIX),
  ];
  const running = workloads.filter((pods) => mesh.running(pods).length > 0);
  return merge(
    { findings, passedOver: unusedMeshConfigs(mesh) },
    ...running.map((pods) => checkWorkload(pods, mesh)),
  );
}

function unusedMeshConfigs({ manifests, shownPlanes }: Mesh): PassedOver[] {
  const used = shownPlanes.flatMap(({ meshConfigs }) => meshConfigs.map(({ place }) => formatPlace(place)));
  return manifests.flatMap((manifest) => {
    const field = manifest.root.get("data", "mesh");
    if (!field.present || used.includes(formatPlace(field.place))) return [];
    return [passOver(describeManifest(manifest), field, "no istiod among the inputs takes its mesh config")];
  });
}

/** Checks the pod template of a workload that runs the filter. */
function checkWorkload(pods: Workload, mesh: Mesh): Partial<Report> {
  const { name, annotations, labelsAt } = pods;
  const proxyConfig = embeddedDocument(annotations.get("proxy.istio.io/config"));
  const findings = checkAttemptCount(name, proxyConfig);
  const overrideName = annotations.get(BOOTSTRAP_OVERRIDE).text();
  const override = mesh.manifests.find(
    (one) => one.kind === "ConfigMap" && one.name === overrideName && mayShareNamespace(one, pods),
  );
  if (overrideName !== undefined && !override) {
    return {
      findings,
      notSeen: [`the ConfigMap ${overrideName}, and so the stat tags of pods that name it`],
    };
  }

  const annotation = annotations.get(STAT_TAGS_ANNOTATION);
  const ownList = proxyConfig.get("extraStatTags");
  // Istio does not trim the annotation's names, so a space after a comma spoils one.
  const added = [
    ...(annotation.text()?.split(",") ?? []),
    ...(override ? labelsExtractedIn(bootstrapIn(override)) : []),
  ];
  const missing = mesh.planesOf(pods).flatMap((plane) => {
    const tags = [
      ...added,
      ...((ownList.present ? ownList : meshSetting(plane, "defaultConfig", "extraStatTags"))?.texts() ?? []),
    ];
    const fix = 'Add the tags of "buckstop render stat-tags" to the mesh config';
    if (ownList.present) {
      return checkLabels(
        name,
        ownList,
        tags,
        `The pod's own extraStatTags replace the mesh's. Add the labels to them.`,
      );
    }
    const unless = plane.meshConfigs.length > 0 ? "" : ". If they are there, give check that ConfigMap too";
    return checkLabels(name, annotation.or(labelsAt), tags, `${fix}${unless}.`);
  });
  return { findings: [...findings, ...missing] };
}

function checkAttemptCount(who: string, proxyConfig: Field): Finding[] {
  const disabled = proxyConfig.get("proxyHeaders", "attemptCount", "disabled");
  const fix = "Remove proxyHeaders.attemptCount.disabled.";
  return disabled.isTrue() ? [noAttemptCount("warning", who, disabled, fix)] : [];
}

function bootstrapIn({ root }: Manifest): Field {
  return embeddedDocument(root.get("data", "custom_bootstrap.json"));
}

/** A bootstrap is changed by an EnvoyFilter, or by the ConfigMap that `bootstrapOverride` names. */
function headerPrefixesIn(manifest: Manifest): string[] {
  const { kind, root } = manifest;
  const fields = [
    ...(kind === "EnvoyFilter" ? root.get("spec").find("header_prefix") : []),
    ...(kind === "ConfigMap" ? [bootstrapIn(manifest).get("header_prefix")] : []),
  ];
  return fields.flatMap((field) => field.text() ?? []);
}

function checkVersions({ manifests, shownPlanes }: Mesh): Finding[] {
  const versions = [...shownPlanes.flatMap(({ version }) => version ?? []), ...proxyVersionsIn(manifests)];
  return versions
    .filter(({ minor }) => crashesOnFirstWasm(envoyOfIstio(minor)))
    .map(({ minor, field }) =>
      liveInstallCrash("warning", `The proxy of Istio 1.${minor} (Envoy 1.${envoyOfIstio(minor)})`, field),
    );
}
