import { readFileSync } from "node:fs";
import { check } from "../../src/check/index.ts";
import { parseSelector } from "../../src/mesh/labels.ts";
import { formatIstioObjects, type IstioOptions, renderIstio } from "../../src/deploy/render-istio.ts";
import { toYaml } from "../../src/deploy/yaml-output.ts";
import { modulePath } from "../../src/package.ts";

export const WASM_PLUGIN = {
  delivery: { api: "wasmplugin", remote: { url: "oci://example.com/filter:1" } },
} as const;

/** The manifests of `render istio`. */
export function rendered(options: Partial<IstioOptions> = {}) {
  return formatIstioObjects(
    renderIstio({
      delivery: { api: "envoyfilter", module: readFileSync(modulePath()) },
      name: "buckstop",
      namespace: "istio-system",
      selector: parseSelector("buckstop=enabled"),
      gatewaySelector: parseSelector("buckstop=edge"),
      config: { mode: "observe" },
      ...options,
    }),
  );
}

export function object(kind: string, name: string, body: object, metadata = {}) {
  return toYaml({ apiVersion: "v1", kind, metadata: { name, namespace: "shop", ...metadata }, ...body });
}

export function checked(...documents: string[]) {
  return check([{ source: "input", text: documents.join("---\n") }]);
}

/** Each kind of finding that sets the exit code, once. */
export function problemsIn(...documents: string[]) {
  const { findings } = checked(...documents);
  return [...new Set(findings.filter(({ severity }) => severity !== "info").map(({ rule }) => rule))].sort();
}
