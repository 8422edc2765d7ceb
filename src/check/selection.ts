/** Whether the installations reach the pods that they are meant for, and each only once. */
import { distance } from "fastest-levenshtein";
import type { Field } from "../io/field.ts";
import { mayShareNamespace } from "../mesh/hosts.ts";
import { REVISION_LABEL } from "../mesh/istio.ts";
import { selects } from "../mesh/labels.ts";
import { containersOf, describeManifest, labelOf, podTemplateOf } from "../mesh/manifests.ts";
import { type Finding, finding } from "./finding.ts";
import type { Installation } from "./istio-objects.ts";
import type { Mesh } from "./mesh.ts";
import type { Workload } from "../mesh/workloads.ts";
import { describeScope, proxyFor } from "./pods.ts";

const MOST_TYPOS = 2;
const OPTED_OUT = /^(|no|none|off|false|disabled)$/;

export function checkSelection(mesh: Mesh): Finding[] {
  const sidecars = mesh.workloads.filter(({ proxy }) => proxy === "sidecar");
  const selected = sidecars.filter((pods) => mesh.running(pods).length > 0);
  const served = new Set(selected.map(({ manifest }) => manifest));
  const missed = sidecars
    .filter(({ manifest }) => !served.has(manifest))
    .flatMap((pods) => checkMiss(pods, mesh));
  return [
    ...(missed.length > 0 || sidecars.length === 0 ? missed : checkUnused(mesh, selected)),
    ...selected.flatMap((pods) => checkSidecar(pods, mesh)),
    ...checkRevisions(mesh),
    ...checkOverlaps(mesh),
  ];
}

/** A workload that runs no filter, though a label of ours shows that it was meant to. */
function checkMiss({ name, manifest, labelsAt }: Workload, mesh: Mesh): Finding[] {
  const written = [...labelsAt.entries(), ...manifest.root.get("metadata", "labels").entries()];
  const isNear = (one: string, other: string): boolean => distance(one, other) <= MOST_TYPOS;
  for (const installation of mesh.installations) {
    const wanted = [...installation.selector].filter(([key]) => key.includes("buckstop"));
    const [, at] =
      written.find(([key, field]) =>
        wanted.some(([ourKey, value]) => isNear(`${key}=${field.text()}`, `${ourKey}=${value}`)),
      ) ?? [];
    if (!at) continue;
    const { namespace } = installation.manifest;
    const scope = describeScope(installation, namespace === mesh.rootNamespace ? undefined : namespace);
    const message = `${name} has this label, but no filter reaches its pods. ${describeManifest(installation.manifest)} is for ${scope}.`;
    return [
      finding(
        "warning",
        "no-pod-selected",
        at,
        message,
        "Mend the label, and see that it is on the pod template.",
      ),
    ];
  }
  // The object that selects this value may only be missing from the inputs.
  const label = labelsAt.get("buckstop");
  if (mesh.installations.length === 0 || OPTED_OUT.test(label.text() ?? "")) return [];
  const message = `${name} has buckstop=${label.text()}, which no object here selects.`;
  return [
    finding(
      "info",
      "no-pod-selected",
      label,
      message,
      "Add its override, or give it a value that is selected.",
    ),
  ];
}

/** Objects are applied before pods are labelled, so this alone is no fault. */
function checkUnused(mesh: Mesh, selected: Workload[]): Finding[] {
  const used = new Set(selected.flatMap((pods) => mesh.running(pods)));
  return mesh.installations
    .filter((one) => proxyFor(one) === "sidecar" && !used.has(one) && mesh.isLastCopy(one.manifest))
    .map((one) => {
      const message = `${describeManifest(one.manifest)} is for ${describeScope(one, undefined)}, and reaches none of the workloads here.`;
      return finding(
        "info",
        "no-pod-selected",
        selectorOf(one),
        message,
        "Label the pod templates that should run it.",
      );
    });
}

function selectorOf({ manifest }: Installation): Field {
  const spec = manifest.root.get("spec");
  return spec.get("workloadSelector").or(spec.get("selector")).or(spec);
}

function checkSidecar({ name, manifest, labelsAt, annotations }: Workload, mesh: Mesh): Finding[] {
  if (containersOf(manifest).some((container) => container.get("name").text() === "istio-proxy")) return [];
  // An installation for all pods does not mean that each should have a sidecar.
  const isAskedFor = mesh.installations.some(
    ({ selector }) => selector.size > 0 && selects(selector, labelsAt.textMap()),
  );
  const namespace = mesh.manifests.find((one) => one.kind === "Namespace" && one.name === manifest.namespace);
  const inject = "sidecar.istio.io/inject";
  const signs: [Field | undefined, RegExp][] = [
    [labelsAt.get(inject).or(annotations.get(inject)), /^false$/],
    [podTemplateOf(manifest)?.get("spec", "hostNetwork"), /^true$/],
    [namespace && labelOf(namespace, "istio-injection"), /^disabled$/],
    [manifest.kind === "Pod" ? manifest.root.get("status", "phase") : undefined, /^Running$/],
  ];
  const [at] = signs.find(([field, value]) => value.test(field?.text() ?? "")) ?? [];
  if (!at || !isAskedFor) return [];
  const message = `${name} is selected, but gets no sidecar to run the filter in.`;
  return [
    finding(
      "warning",
      "no-sidecar",
      at,
      message,
      "Let Istio inject it, and restart it. Or take the label off.",
    ),
  ];
}

/** A pod that moves to a revision which reads none of the objects loses the filter without a word. */
function checkRevisions({ installations, shownPlanes }: Mesh): Finding[] {
  const [first] = installations;
  if (!first || installations.some(({ revision }) => revision === undefined)) return [];
  const bare = shownPlanes
    .map(({ revision }) => revision)
    .filter((one) => !installations.some(({ revision }) => revision === one));
  if (bare.length === 0) return [];
  const message = `Each object of buckstop is for one revision of Istio, and none for ${[...new Set(bare)].join(", ")}. Its pods run no filter.`;
  const fix = `Render without --revision: every revision reads an object that has no ${REVISION_LABEL}.`;
  return [finding("warning", "revision-not-covered", labelOf(first.manifest, REVISION_LABEL), message, fix)];
}

/** Selectors on different labels can both match a pod. Where one includes the other, they are sure to. */
function checkOverlaps(mesh: Mesh): Finding[] {
  const selecting = mesh.installations.filter(({ target, manifest }) => !target && mesh.isLastCopy(manifest));
  const mayMeet = (one: Installation, other: Installation): boolean =>
    one.plugin.role === other.plugin.role &&
    (one.revision ?? other.revision) === (other.revision ?? one.revision) &&
    (mayShareNamespace(one.manifest, other.manifest) ||
      [one, other].some(({ manifest }) => manifest.namespace === mesh.rootNamespace)) &&
    [...one.selector].every(([key, value]) => (other.selector.get(key) ?? value) === value) &&
    !selects(one.selector, other.selector) &&
    !selects(other.selector, one.selector);
  return selecting.flatMap((one, index) => {
    const other = selecting.slice(0, index).find((earlier) => mayMeet(one, earlier));
    if (!other) return [];
    const message = `${one.plugin.name} and ${other.plugin.name} select by different labels. A pod with both would run the filter twice.`;
    const fix = 'Select by different values of one label, as --overrides of "buckstop render istio" does.';
    return [finding("info", "duplicate-role", selectorOf(one), message, fix)];
  });
}
