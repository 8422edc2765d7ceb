/** Objects that may change the retries of calls in ways that are not worked out here, and the calls that each may reach. */
import type { Field } from "../io/field.ts";
import { istiodReleaseOf, releasesOf } from "./charts.ts";
import { isGatewayApiRoute } from "./gateway-routes.ts";
import { targetOf, targetRefsOf } from "./gateways.ts";
import { completeHost, hostMatches, indexOfHost, mayShareNamespace, serviceNamed } from "./hosts.ts";
import type { Inventory } from "./inventory.ts";
import { isKnownKind } from "./kinds.ts";
import type { Manifest } from "./manifests.ts";
import { barsRetries } from "./retry-limits.ts";
import { canStorm, retriesOfErrors } from "./retry-policy.ts";
import type { Binding, ProxyKind } from "./route.ts";
import { PLAIN_ROUTE, RETRY_HEADER, routerPolicy } from "./router.ts";
import { isTrafficPolicy } from "./traffic-policies.ts";
import { isPlaceholder, mayRemoveRetries, mayReplaceDefaults, type Unknown, unknownIn } from "./unknown.ts";
import { fromEnvoy } from "./written-policies.ts";

/** Where a call is retried. What is left out may be anything. */
export interface Site {
  proxy: ProxyKind;
  gateway?: Binding;
  namespace?: string;
  /** False if the proxy is known to lack the label. */
  knowsLabel?(key: string, value: string): boolean | undefined;
  host?: string;
}

export interface Gap {
  unknown: Unknown;
  reaches: (site: Site) => boolean;
}

const everywhere = (): boolean => true;
const underIstio = ({ proxy }: Site): boolean => proxy !== "Envoy Gateway";
const textOf = (field: Field): string => JSON.stringify(field.value) ?? "";

export function gapsIn(inventory: Inventory): Gap[] {
  const overriding = [
    ...inventory.ofKind("EnvoyFilter").flatMap((filter) => istioPatches(filter, inventory.rootNamespace)),
    ...inventory.ofKind("EnvoyPatchPolicy").flatMap(gatewayPatches),
    ...inventory.all.flatMap((manifest) => ofOperator(manifest, inventory)),
    ...looseEnds(inventory),
  ];
  return [
    ...overriding.map(({ unknown, reaches }) => ({
      unknown: unknown.cause === "patch" ? mayRemoveRetries(unknown) : mayReplaceDefaults(unknown),
      reaches,
    })),
    ...inventory.all.flatMap(ofAnnotations),
    ...inventory.ofKind("ConfigMap").flatMap(ofEmbeddedEnvoy),
  ];
}

const PATCHED = "what a patch does to retry policies shows only in a config dump";
const ROUTE_PARTS = /^(ROUTE_CONFIGURATION|VIRTUAL_HOST|HTTP_ROUTE)$/;
const POLICY = /"(retry|hedge)_?policy/i;

function istioPatches(manifest: Manifest, rootNamespace: string): Gap[] {
  const spec = manifest.root.get("spec");
  const isMeshWide = manifest.namespace === rootNamespace;
  const selector = [...spec.get("workloadSelector", "labels").textMap()];
  return spec
    .get("configPatches")
    .items()
    .filter(changesRetries)
    .flatMap((patch) => {
      const [context = "ANY", value] = [patch.get("match", "context").text(), patch.get("patch", "value")];
      const unknown: Unknown = {
        ...unknownIn(manifest, "patch", value.or(patch), PATCHED),
        leaves: context === "SIDECAR_INBOUND" ? () => Infinity : leftBy(patch),
      };
      if (context === "SIDECAR_INBOUND") {
        const policies = value.find("retry_policy").map((one) => routerPolicy(fromEnvoy(one), PLAIN_ROUTE));
        const reaches = ({ host = "" }: Site): boolean =>
          isMeshWide || mayShareNamespace(manifest, serviceNamed(host) ?? {});
        return policies.some(canStorm) ? { unknown, reaches } : [];
      }
      const vhost = patch.get("match", "routeConfiguration", "vhost", "name").text();
      const reaches = (site: Site): boolean =>
        underIstio(site) &&
        (context === "ANY" || context.toLowerCase().startsWith(site.proxy)) &&
        (isMeshWide || mayShareNamespace(manifest, site)) &&
        selector.every(([key, label]) => site.knowsLabel?.(key, label) ?? true) &&
        (site.proxy !== "sidecar" ||
          vhost === undefined ||
          site.host === undefined ||
          hostMatches(vhost, site.host));
      return { unknown, reaches };
    });
}

/** A merge replaces only the count and the conditions that it names. Any other patch may leave nothing. */
function leftBy(patch: Field): Unknown["leaves"] {
  const value = patch.get("patch", "value");
  const merged = value.get("route", "retry_policy");
  const isMerge =
    patch.get("patch", "operation").text() === "MERGE" &&
    /^(HTTP_ROUTE|VIRTUAL_HOST)$/.test(patch.get("applyTo").text() ?? "");
  if (!isMerge || RETRY_HEADER.test(textOf(value)) || isPlaceholder(textOf(merged))) return () => 0;
  const retries = merged.get("num_retries").present ? fromEnvoy(merged).retries : Infinity;
  const policy = routerPolicy({ ...fromEnvoy(merged), retries }, PLAIN_ROUTE);
  return ({ protocol }) => (merged.get("retry_on").present ? retriesOfErrors(policy, protocol) : retries);
}

/** A `retry_policy` elsewhere is that of a filter's own calls, such as those of ext_authz. */
function changesRetries(patch: Field): boolean {
  const [applyTo = "", value] = [patch.get("applyTo").text(), patch.get("patch", "value")];
  const text = textOf(value);
  if (RETRY_HEADER.test(text) || barsRetries(value)) return true;
  if (!ROUTE_PARTS.test(applyTo))
    return POLICY.test(text) && (applyTo === "CLUSTER" || value.find("virtual_hosts").length > 0);
  const operation = patch.get("patch", "operation").text();
  return (
    POLICY.test(text) || operation === "REMOVE" || (operation !== "MERGE" && value.find("route").length > 0)
  );
}

function gatewayPatches(manifest: Manifest): Gap[] {
  const targets = targetRefsOf(manifest).filter((target) => target.get("kind").text() === "Gateway");
  const reaches = ({ proxy, gateway }: Site): boolean =>
    proxy === "Envoy Gateway" &&
    (targets.length === 0 || targets.some((one) => one.get("name").text() === gateway?.name));
  return manifest.root
    .get("spec", "jsonPatches")
    .items()
    .map((patch) => patch.get("operation"))
    .filter(
      (operation) => /(retry|hedge)_?policy/i.test(textOf(operation)) || RETRY_HEADER.test(textOf(operation)),
    )
    .map((operation) => ({ unknown: unknownIn(manifest, "patch", operation, PATCHED), reaches }));
}

/** Their retries are of a job, a delivery or a rollout, and not of a call through a proxy. */
const OTHER_RETRIES =
  /(^|\.)(argoproj\.io|tekton\.dev|fluxcd\.io|cert-manager\.io|coreos\.com|keda\.sh|external-secrets\.io|opentelemetry\.io|strimzi\.io|(eventing|messaging|sources)\.knative\.dev|(apiextensions|admissionregistration|authorization)\.k8s\.io)$/;
const RETRY_KEY = /"[\w-]*(retry|retries)[\w-]*":/i;
/** Narrower, since many charts have settings for the retries of their own program. */
const CHART_KEY = /"(retry|retries|retry_?on|retry_?policy|num_?retries)":/i;
const ROUTE_KINDS = /virtual_?service|(http|grpc)_?route|BackendTrafficPolicy|IstioOperator/i;

function ofOperator(manifest: Manifest, inventory: Inventory): Gap[] {
  if (isKnownKind(manifest)) return [];
  const { kind, group, root } = manifest;
  const spec = root.get("spec");
  const gap = (cause: Unknown["cause"], field: Field, reason: string): Gap[] => [
    { unknown: unknownIn(manifest, cause, field, reason), reaches: everywhere },
  ];
  if (kind === "Canary") return ofCanary(manifest, inventory);
  const istiod = istiodReleaseOf(manifest);
  if (istiod) {
    const reason = "some of its values, which may set the mesh's default retries, are not among the inputs";
    const { moreValues } = istiod;
    return moreValues
      ? [{ unknown: unknownIn(manifest, "operator", moreValues, reason), reaches: underIstio }]
      : [];
  }
  const chart = releasesOf(manifest).find(
    ({ values }) => CHART_KEY.test(textOf(values)) || ROUTE_KINDS.test(textOf(values)),
  );
  if (chart)
    return gap("template", chart.values, "its chart may make routes with retries, and is not rendered");
  if (kind === "Kustomization" || kind === "Component") {
    const patches = ["patches", "patchesJson6902", "patchesStrategicMerge"].map((key) =>
      spec.or(root).get(key),
    );
    const patch = patches.find((one) => /retr(y|ies)/.test(textOf(one)) || ROUTE_KINDS.test(textOf(one)));
    return patch
      ? gap("patch", patch, 'what it patches shows only in the output of "kubectl kustomize"')
      : [];
  }
  if (/^(virtualservice|(http|grpc)route)/i.test(kind.normalize("NFKC")))
    return gap("unreadable", root, "its kind is misspelt or of another project");
  return !OTHER_RETRIES.test(group) && RETRY_KEY.test(textOf(spec))
    ? gap("operator", spec, "it speaks of retries, and what its controller makes of that is not known")
    : [];
}

/** Flagger copies the retries and headers of `spec.service` into a route that it names after the service. */
function ofCanary(manifest: Manifest, { tables }: Inventory): Gap[] {
  const service = manifest.root.get("spec", "service");
  const name =
    service
      .get("name")
      .or(manifest.root.get("spec", "targetRef", "name"))
      .text() ?? "";
  const isMade = tables.some(
    (table) => table.manifest.name === name && mayShareNamespace(table.manifest, manifest),
  );
  if (isMade || !(service.get("retries").present || RETRY_HEADER.test(textOf(service)))) return [];
  const hosts = ["", "-primary", "-canary"].map((suffix) => completeHost(name + suffix, manifest.namespace));
  const reason = "Flagger makes its route. Add that, as read from the cluster";
  return [
    {
      unknown: unknownIn(manifest, "operator", service, reason),
      reaches: toAny([
        ...hosts,
        ...service
          .get("hosts")
          .texts()
          .filter((host) => host !== "*"),
      ]),
    },
  ];
}

function toAny(hosts: string[]): Gap["reaches"] {
  return ({ host }) => host === undefined || hosts.some((one) => hostMatches(one, host));
}

/** Linkerd and some ingress controllers take their retries from annotations. */
function ofAnnotations(manifest: Manifest): Gap[] {
  const { kind, name, namespace, root } = manifest;
  if (kind !== "Service" && kind !== "Ingress" && !isGatewayApiRoute(manifest)) return [];
  const annotations = root.get("metadata", "annotations").entries();
  const [, field] = annotations.find(([key]) => /retry|retries|next-upstream/.test(key)) ?? [];
  const reason = "an annotation sets retries for a proxy that is not Envoy";
  const reaches = kind === "Service" ? toAny([completeHost(name, namespace)]) : everywhere;
  return field ? [{ unknown: unknownIn(manifest, "operator", field, reason), reaches }] : [];
}

/** An Envoy that is no part of the mesh often has its config in a ConfigMap. */
function ofEmbeddedEnvoy(manifest: Manifest): Gap[] {
  const files = manifest.root.get("data").entries();
  const [, file] =
    files.find(
      ([, one]) => /\bretry_?policy"?:/i.test(one.text() ?? "") && /virtual_?hosts/i.test(one.text() ?? ""),
    ) ?? [];
  const reason = "it holds an Envoy's config with retries. Give that as a file of its own, in its place";
  return file ? [{ unknown: unknownIn(manifest, "unreadable", file, reason), reaches: everywhere }] : [];
}

/** Routes and policies of a known kind that cannot be tied to a host. */
function looseEnds(inventory: Inventory): Gap[] {
  const { tables, gateways, unused, all } = inventory;
  const routes = all.filter((manifest) => isKnownKind(manifest) && isGatewayApiRoute(manifest));
  const parentsOf = ({ root }: Manifest): Field[] => root.get("spec", "parentRefs").items();
  // A route that only redirects shows nothing of a policy's retries.
  const forwarding = routes.filter(({ root }) => root.get("spec").find("backendRefs").length > 0);
  const targets = forwarding.flatMap((route) => [
    targetOf(route),
    ...parentsOf(route)
      .map((reference) => gateways.parentNamed(reference, route))
      .flatMap(({ gateway, listenerSet }) => (listenerSet ? [gateway, listenerSet] : [gateway])),
  ]);
  const attached = new Set(targets.flatMap((target) => gateways.policiesOn(target)));
  const templated = tables.flatMap(({ manifest, hosts, rules }) => {
    const open = [
      ...hosts,
      ...rules.flatMap(({ destinations }) => destinations.map(({ host }) => host)),
    ].filter(isPlaceholder);
    return open.length > 0 ? [{ manifest, names: open.map(indexOfHost) }] : [];
  });
  return [
    ...unused.map((unknown) => {
      const hosts = unknown.field?.find("destination").flatMap((one) => one.get("host").text() ?? []) ?? [];
      return { unknown, reaches: hosts.length > 0 ? toAny(hosts) : everywhere };
    }),
    ...routes
      .filter((route) => parentsOf(route).length === 0)
      .map((route) => ({
        unknown: unknownIn(route, "missing", route.root.get("spec"), "it has no parentRefs"),
        reaches: everywhere,
      })),
    ...all
      .filter(
        (one) =>
          isKnownKind(one) &&
          isTrafficPolicy(one) &&
          !attached.has(one) &&
          one.root.get("spec", "retry").present,
      )
      .map((policy) => ({
        unknown: unknownIn(
          policy,
          "missing",
          policy.root.get("spec", "retry"),
          "the routes that it gives retries are not among the inputs",
        ),
        reaches: ({ proxy, gateway }: Site) => proxy === "gateway" && !gateway,
      })),
    ...templated.map(({ manifest, names }) => ({
      unknown: unknownIn(manifest, "template", manifest.root.get("spec"), "a host in it holds a placeholder"),
      reaches: ({ host }: Site) =>
        host === undefined || names.some((name) => isPlaceholder(name) || name === indexOfHost(host)),
    })),
  ];
}
