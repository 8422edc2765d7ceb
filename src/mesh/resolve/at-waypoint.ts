/** Ambient mode: the caller has no sidecar, and only the callee's waypoint retries. */
import type { Call } from "../call.ts";
import { VERSION_NOT_SHOWN } from "../control-planes.ts";
import { mayShareNamespace, serviceNamed } from "../hosts.ts";
import { REVISION_LABEL } from "../istio.ts";
import { labelOf } from "../manifests.ts";
import { type Passage, policiesOf } from "./passage.ts";
import { entriesOf, isShadowed } from "./precedence.ts";
import { defaultPolicy, type EffectivePolicy } from "../route.ts";
import { PLAIN_ROUTE, routerPolicy } from "../router.ts";
import { ISTIO } from "../versions.ts";
import { Viewpoint } from "./viewpoint.ts";
import { ISTIO_INBOUND_DEFAULT } from "../written-policies.ts";

const MODE_LABEL = "istio.io/dataplane-mode";
const INJECT = "sidecar.istio.io/inject";
const WAYPOINT_LABEL = "istio.io/use-waypoint";

/** What the labels of the caller's pods and namespace say. Where they say nothing, it is taken to have a sidecar. */
export function dataPlaneOf({ workload, inventory, namespace }: Viewpoint): "sidecar" | "ambient" | "none" {
  const ofNamespace = (key: string): string | undefined => {
    const manifest = inventory.namespaceNamed(namespace);
    return manifest && labelOf(manifest, key).text();
  };
  const inject = workload?.labels.get(INJECT) ?? workload?.annotations.get(INJECT).text();
  const injection = ofNamespace("istio-injection");
  const isBarred = inject === "false" || injection === "disabled";
  if (!isBarred && (inject === "true" || injection === "enabled")) return "sidecar";
  const mode = workload?.labels.get(MODE_LABEL) ?? ofNamespace(MODE_LABEL);
  if (mode === "ambient") return "ambient";
  return isBarred || (mode === "none" && ofNamespace(REVISION_LABEL) === undefined) ? "none" : "sidecar";
}

/** A label of the callee's Service, or else of its namespace. */
function labelOfCallee(host: string, key: string, { inventory }: Viewpoint): string | undefined {
  const service = inventory.serviceAt(host);
  const namespace = inventory.namespaceNamed(service?.namespace ?? serviceNamed(host)?.namespace);
  return [service, namespace].flatMap((one) => (one && labelOf(one, key).text()) ?? [])[0];
}

export function usesWaypoint({ host }: Call, view: Viewpoint): boolean {
  const named = labelOfCallee(host, WAYPOINT_LABEL, view);
  if (named !== undefined) return named !== "none";
  const service = view.inventory.serviceAt(host);
  if (service && view.inventory.namespaceNamed(service.namespace)) return false;
  const reason = "the inputs do not show whether it has a waypoint. Add its Service and its Namespace";
  return view.choose([false, true], { cause: "missing", what: host, reason });
}

export function atWaypoint(call: Call, ofCaller: Viewpoint): Passage {
  const { inventory, choose } = ofCaller;
  const { host, port } = call;
  const home = { namespace: inventory.serviceAt(host)?.namespace ?? serviceNamed(host)?.namespace };
  const view = new Viewpoint(inventory, [], choose);
  view.namespace = labelOfCallee(host, `${WAYPOINT_LABEL}-namespace`, view) ?? home.namespace;
  // A waypoint cannot tell its callers apart, and drops the matches that would.
  const entries = inventory.forHost
    .matching(host)
    .filter((table) => view.sees(table) && [home, view].some((one) => mayShareNamespace(table.manifest, one)))
    .map((table) => ({
      ...table,
      rules: table.rules.map((rule) => ({
        ...rule,
        matches: rule.matches.filter((one) => !one.sourceLabels?.size),
      })),
    }))
    .flatMap((table) => entriesOf(table, view, port));
  const rules = entries.filter((entry) => !isShadowed(entry, entries, view)).map(({ rule }) => rule);
  return {
    proxy: "waypoint",
    policies: rules.length > 0 ? policiesOf(rules, call, view) : [withoutRoute(view)],
  };
}

function withoutRoute(view: Viewpoint): EffectivePolicy {
  const minor = view.plane.version?.minor;
  const takesDefault =
    minor === undefined
      ? view.choose([true, false], VERSION_NOT_SHOWN, "waypoint default")
      : minor >= ISTIO.firstWithMeshDefaultAtWaypoints;
  return takesDefault
    ? defaultPolicy({ ...view.defaults, retries503: false })
    : { policy: routerPolicy(ISTIO_INBOUND_DEFAULT, PLAIN_ROUTE), from: "Istio default" };
}
