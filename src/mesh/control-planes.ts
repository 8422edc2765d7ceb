/** The installations of Istio that manifests show. During a canary upgrade, two are live at once. */
import { embeddedDocument } from "../io/documents.ts";
import type { Field } from "../io/field.ts";
import { istiodReleaseOf } from "./charts.ts";
import { REVISION_LABEL } from "./istio.ts";
import { ISTIOD_VALUES } from "./kinds.ts";
import { containersOf, labelOf, type Manifest, podTemplateOf } from "./manifests.ts";
import type { Unknown } from "./unknown.ts";
import { ISTIO } from "./versions.ts";

export const DEFAULT_REVISION = "default";

export const VERSION_NOT_SHOWN: Unknown = {
  cause: "version",
  what: "Istio's version",
  reason: "it is not among the inputs, and its default retries differ by release. Add istiod's Deployment",
};

export interface Version {
  /** The 20 of 1.20.8. */
  minor: number;
  field: Field;
}

export interface ControlPlane {
  revision: string;
  /** Its mesh config, then the shared one that it falls back on. Empty when neither is in sight. */
  meshConfigs: Field[];
  version?: Version;
  /** Whether its default policy retries HTTP 503. */
  retries503: boolean;
  /** True for the one that stands in when the manifests show none. */
  isAssumed: boolean;
}

/** What one object tells of a control plane. */
interface Sighting {
  revision: string;
  meshConfig?: Field;
  version?: Version;
  /** One of istiod's environment variables. */
  env?: (name: string) => string | undefined;
}

const SWITCH = "EXCLUDE_UNSAFE_503_FROM_DEFAULT_RETRY";

/** One for each mesh config, and one for each other revision. With nothing in sight, one of a recent Istio. */
export function controlPlanesIn(manifests: Manifest[]): ControlPlane[] {
  const daemons = manifests.flatMap(istiodIn);
  const sharedNames = daemons.map(({ env }) => env?.("SHARED_MESH_CONFIG"));
  const configured = manifests
    .filter(({ kind, name }) => kind !== "ConfigMap" || !sharedNames.includes(name))
    .flatMap(configurationIn);
  const others = daemons.filter(({ revision }) => !configured.some((one) => one.revision === revision));
  const sightings: Sighting[] = [...configured, ...others];
  // A proxy is never newer than its control plane, so the newest says most.
  const [newestProxy] = proxyVersionsIn(manifests).sort((one, other) => other.minor - one.minor);

  return (sightings.length > 0 ? sightings : [{ revision: DEFAULT_REVISION }]).map((sighting) => {
    const { revision, meshConfig } = sighting;
    const daemon = daemons.find((one) => one.revision === revision);
    const env = sighting.env ?? daemon?.env;
    const version = sighting.version ?? daemon?.version ?? (sightings.length > 1 ? undefined : newestProxy);
    const sharedName = daemon?.env?.("SHARED_MESH_CONFIG");
    const shared = manifests.filter(({ kind, name }) => kind === "ConfigMap" && name === sharedName);
    const switchedBack = env?.(SWITCH) === "false" && (version?.minor ?? 0) <= ISTIO.lastWith503Switch;
    return {
      revision,
      meshConfigs: [...(meshConfig ? [meshConfig] : []), ...shared.map(meshConfigOf)],
      version,
      isAssumed: sightings.length === 0,
      retries503: switchedBack || (version !== undefined && version.minor <= ISTIO.lastToRetry503),
    };
  });
}

/** A setting of the mesh config, if it is set. */
export function meshSetting({ meshConfigs }: ControlPlane, ...keys: string[]): Field | undefined {
  return meshConfigs.map((config) => config.get(...keys)).find(({ present }) => present);
}

/** The versions of the sidecars and gateways that name their image. */
export function proxyVersionsIn(manifests: Manifest[]): Version[] {
  return manifests
    .flatMap(containersOf)
    .flatMap((container) => imageVersion(container.get("image"), "proxyv2") ?? []);
}

function meshConfigOf({ root }: Manifest): Field {
  return embeddedDocument(root.get("data", "mesh"));
}

export function versionIn(field: Field, text = field.text()): Version | undefined {
  const minor = /^v?1\.(\d+)/.exec(text ?? "")?.[1];
  return minor === undefined ? undefined : { minor: Number(minor), field };
}

export function imageVersion(image: Field, name: string): Version | undefined {
  const tag = new RegExp(`(?:^|[/-])${name}(?:-[\\w-]+)?:([^/]*)$`).exec(image.text() ?? "")?.[1];
  return versionIn(image, tag ?? "");
}

function variable(list: Field, name: string): string | undefined {
  const entry = list.items().find((item) => item.get("name").text() === name);
  return entry?.get("value").text();
}

function istiodIn(manifest: Manifest): Sighting[] {
  const container = containersOf(manifest).find((one) => one.get("name").text() === "discovery");
  if (!container || !/istiod|pilot/.test(`${manifest.name} ${container.get("image").text()}`)) return [];
  const env = (name: string): string | undefined => variable(container.get("env"), name);
  const podLabel = podTemplateOf(manifest)?.get("metadata", "labels", REVISION_LABEL).text();
  const revision = env("REVISION") ?? labelOf(manifest, REVISION_LABEL).text() ?? podLabel;
  const version =
    imageVersion(container.get("image"), "(?:pilot|istiod)") ??
    versionIn(labelOf(manifest, "app.kubernetes.io/version"));
  return [{ revision: revision || DEFAULT_REVISION, version, env }];
}

/** Istio's ConfigMap, an IstioOperator, the Sail operator's Istio, or the values or a release of istiod's chart. */
function configurationIn(manifest: Manifest): Sighting[] {
  const { kind, name, root } = manifest;
  if (kind === "ConfigMap" && name.startsWith("istio") && root.get("data", "mesh").present) {
    const revision = labelOf(manifest, REVISION_LABEL).text() ?? name.replace(/^istio-?/, "");
    return [{ revision: revision || DEFAULT_REVISION, meshConfig: meshConfigOf(manifest) }];
  }
  const release = istiodReleaseOf(manifest);
  if (kind !== "IstioOperator" && kind !== "Istio" && kind !== ISTIOD_VALUES && !release) return [];
  const spec = root.get("spec");
  const values = release?.values ?? (kind === ISTIOD_VALUES ? root : spec.get("values"));
  const setting = (key: string): Field => spec.get(key).or(values.get(key));
  // An operator of the empty profile adds gateways to a control plane that another installs.
  if (setting("profile").text() === "empty" && !setting("meshConfig").present) return [];
  const compatible = versionIn(setting("compatibilityVersion"));
  const env = (key: string): string | undefined =>
    values.get("pilot", "env", key).or(values.get("env", key)).text() ??
    variable(spec.get("components", "pilot", "k8s", "env"), key) ??
    (key === SWITCH && compatible && compatible.minor <= ISTIO.lastToRetry503 ? "false" : undefined);
  const tag = spec
    .get("tag")
    .or(spec.get("version"))
    .or(values.get("global", "tag"))
    .or(release?.version ?? spec.get("tag"));
  const revision = kind === "Istio" ? name : setting("revision").text();
  return [
    {
      revision: revision || DEFAULT_REVISION,
      meshConfig: setting("meshConfig"),
      version: versionIn(tag),
      env,
    },
  ];
}
