import { UserError } from "../errors.ts";
import type { Field } from "../io/field.ts";

/** Kubernetes labels. As a selector, all of them must match. */
export type Labels = ReadonlyMap<string, string>;

const WORD = "[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?";
const LABEL = new RegExp(`^((?:[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?/)?${WORD})=(${WORD})$`);

/** Reads `app=cart,tier=web`. */
export function parseSelector(text: string): Labels {
  const labels = new Map<string, string>();
  for (const part of text.split(",")) {
    const [, key, value] = LABEL.exec(part.trim()) ?? [];
    if (key === undefined || value === undefined) {
      throw new UserError(`"${part}" is not a Kubernetes label. Give KEY=VALUE, or several with commas.`);
    }
    if (labels.has(key)) throw new UserError(`"${text}" names ${key} twice, but a pod has one value for it.`);
    labels.set(key, value);
  }
  return labels;
}

export function formatLabels(labels: Labels): string {
  return [...labels].map(([key, value]) => `${key}=${value}`).join(",");
}

export function selects(selector: Labels, labels: Labels): boolean {
  return [...selector].every(([key, value]) => labels.get(key) === value);
}

/** Whether the `matchLabels` and `matchExpressions` of a Kubernetes label selector all hold. */
export function matchesSelector(selector: Field, labels: Labels): boolean {
  const holds = (expression: Field): boolean => {
    const value = labels.get(expression.get("key").text() ?? "");
    const operator = expression.get("operator").text();
    if (operator === "Exists" || operator === "DoesNotExist")
      return (value !== undefined) === (operator === "Exists");
    return (value !== undefined && expression.get("values").texts().includes(value)) === (operator === "In");
  };
  return (
    selects(selector.get("matchLabels").textMap(), labels) &&
    selector.get("matchExpressions").items().every(holds)
  );
}

export const CANONICAL_NAME_LABEL = "service.istio.io/canonical-name";

/** What Istio calls the service of pods with these labels, in metrics and traces. */
export function canonicalName(labels: Labels): string | undefined {
  return labels.get(CANONICAL_NAME_LABEL) ?? labels.get("app.kubernetes.io/name") ?? labels.get("app");
}
