/** Which Envoy the proxies of an Envoy Gateway run, and whether it survives its first Wasm filter. */
import { releasesOf } from "../mesh/charts.ts";
import { imageVersion, type Version, versionIn } from "../mesh/control-planes.ts";
import { classOf, type Target } from "../mesh/gateways.ts";
import { mayShareNamespace } from "../mesh/hosts.ts";
import { containersOf, labelOf, type Manifest } from "../mesh/manifests.ts";
import { envoyOfGateway, FIRST_WASM_CRASH } from "../mesh/versions.ts";
import type { Field } from "../io/field.ts";
import type { Finding, Severity } from "./finding.ts";
import type { Mesh } from "./mesh.ts";
import { liveInstallCrash, WITH_NEW_GATEWAY } from "./proxy-settings.ts";

interface ProxyVersion extends Version {
  /** Such as `Envoy 1.37`. */
  name: string;
}

/** That of its running proxies, else the image that its EnvoyProxy names, else what its controller ships. */
export function envoyVersionsOf(gateway: Target | undefined, mesh: Mesh): ProxyVersion[] {
  const running = mesh.manifests
    .filter(
      (one) => gateway && labelOf(one, "gateway.envoyproxy.io/owning-gateway-name").text() === gateway.name,
    )
    .flatMap(containersOf)
    .filter((container) => container.get("name").text() === "envoy")
    .map((container) => container.get("image"));
  const proxy = gateway?.manifest && envoyProxyOf(gateway.manifest, mesh);
  const named = proxy?.root
    .get("spec", "provider")
    .find("container")
    .map((container) => container.get("image"));
  const images = [running, named ?? []].map((fields) => fields.filter(({ present }) => present));
  return images.find(({ length }) => length > 0)?.flatMap(ofEnvoyImage) ?? mesh.all.flatMap(ofController);
}

/** Its tags are `v1.37.0`, or `distroless-v1.37.0` and the like. */
function ofEnvoyImage(image: Field): ProxyVersion[] {
  const version = versionIn(image, /:(?:[a-z-]+-)?(v?1\.\d+)[^/]*$/.exec(image.text() ?? "")?.[1] ?? "");
  return version ? [{ ...version, name: `Envoy 1.${version.minor}` }] : [];
}

function ofController(manifest: Manifest): ProxyVersion[] {
  const versions = [
    ...containersOf(manifest)
      .filter((container) => container.get("name").text() === "envoy-gateway")
      .map((container) => imageVersion(container.get("image"), "gateway")),
    ...releasesOf(manifest)
      .filter(({ chart }) => chart.endsWith("gateway-helm"))
      .map(({ version }) => versionIn(version)),
  ];
  return versions
    .filter((version) => version !== undefined)
    .map(({ minor, field }) => ({
      minor: envoyOfGateway(minor),
      field,
      name: `The proxy of Envoy Gateway 1.${minor} (Envoy 1.${envoyOfGateway(minor)})`,
    }));
}

export function checkFirstWasm(versions: ProxyVersion[], severity: Severity): Finding[] {
  return versions
    .filter(({ minor }) => minor < FIRST_WASM_CRASH.firstSafe)
    .map(({ name, field }) => liveInstallCrash(severity, name, field, WITH_NEW_GATEWAY));
}

/** The Gateway's own, or else that of its class. */
export function envoyProxyOf(gateway: Manifest, { gateways, manifests }: Mesh): Manifest | undefined {
  const own = gateway.root.get("spec", "infrastructure", "parametersRef");
  const reference = own.present
    ? own
    : gateways.classNamed(classOf(gateway))?.root.get("spec", "parametersRef");
  const namespace = reference?.get("namespace").text() ?? gateway.namespace;
  return manifests.find(
    (one) =>
      one.kind === "EnvoyProxy" &&
      one.name === reference?.get("name").text() &&
      mayShareNamespace(one, { namespace }),
  );
}
