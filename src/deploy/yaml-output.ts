import { stringify } from "yaml";

/** YAML for Kubernetes and Envoy. Both read version 1.1, in which a bare `off` would be false. */
export function toYaml(value: unknown): string {
  return stringify(value, { compat: "yaml-1.1", aliasDuplicateObjects: false, lineWidth: 0 });
}

export function toComment(text: string): string {
  return `${text.trimEnd().replace(/^/gm, "# ").replace(/ +$/gm, "")}\n`;
}
