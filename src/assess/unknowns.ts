/** What the input leaves open. Each of these can only add load, so with any, today's figures are lower bounds. */
import { serviceNamed } from "../mesh/hosts.ts";
import type { Link } from "./analysis/mesh.ts";
import { unknownPolicyNotes } from "./analysis/policy-notes.ts";
import { countEdges, listEdges } from "./edge-names.ts";
import { formatNames, plural } from "./format.ts";
import type { CallGraph } from "./graph.ts";
import type { InputSummary } from "./read/inputs.ts";
import { mayHideCalls } from "./read/skipped.ts";
import type { Study } from "./study.ts";

/** For one link, in a few words each. */
export function unknownOn({ unknown, appSource }: Link): string[] {
  return [...unknown.map(({ what }) => what), ...(appSource === "unknown" ? ["retries in app code"] : [])];
}

function aboutApps(links: Link[]): string[] {
  const open = links.filter(({ appSource }) => appSource === "unknown");
  const [seen, unseen] = [
    open.filter((link) => link.appRetries > 0),
    open.filter((link) => link.appRetries === 0),
  ];
  return [
    seen.length > 0 &&
      `App code retries on ${listEdges(seen)}, but no trace shows it giving up, so it may retry more often.`,
    unseen.length > 0 &&
      `Retries in app code on ${countEdges(unseen)}: only traces of failed calls show them. --app-retries N states them.`,
  ].filter((note) => note !== false);
}

function aboutInput({ skipped, orphans, warnings }: InputSummary): string[] {
  const lost = skipped.filter(mayHideCalls).reduce((sum, { count }) => sum + count, 0);
  const causes = [
    lost > 0 && `${plural(lost, "skipped record")} may hold some`,
    orphans > 0 && `no parent was found for ${plural(orphans, "span")}`,
    warnings.length > 0 && "Prometheus gave a warning",
  ].filter((cause) => cause !== false);
  return causes.length > 0 ? [`Calls may be missing: ${causes.join("; ")}.`] : [];
}

/** Traces often say `cart` where metrics say `cart.shop`. */
function aboutNames({ services }: CallGraph): string[] {
  const pairs = [...services.keys()].flatMap((full) => {
    const { name, namespace } = serviceNamed(full) ?? {};
    return namespace !== undefined && services.has(name!) ? [`${name} = ${full}`] : [];
  });
  return pairs.length > 0
    ? [`Whether two names are one service (${formatNames(pairs)}). If so, the paths through it are missing.`]
    : [];
}

export function unknowns({ graph, mesh: { links }, summary }: Study): string[] {
  return [...unknownPolicyNotes(links), ...aboutApps(links), ...aboutInput(summary), ...aboutNames(graph)];
}
