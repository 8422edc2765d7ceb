import { readFileSync } from "node:fs";
import { check } from "../../src/check/index.ts";
import { LABELS } from "../../src/filter/envoy-filter.ts";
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

const EMPTY_MODULE = Buffer.from("\0asm\x01\0\0\0");

/** EnvoyFilters with a module that is quick to parse. */
export const filters = (options: Partial<IstioOptions> = {}) =>
  rendered({ delivery: { api: "envoyfilter", module: EMPTY_MODULE }, ...options });
export const FILTERS = filters();

export const TAGS = { "sidecar.istio.io/extraStatTags": LABELS.join(",") };
export const GATEWAY = { ...TAGS, "inject.istio.io/templates": "gateway" };

export const deployment = (buckstop: string, annotations = {}, name = "cart", labels = {}) =>
  object("Deployment", name, {
    spec: { template: { metadata: { labels: { buckstop, ...labels }, annotations } } },
  });

export const meshConfig = (config: object, name = "istio") =>
  object("ConfigMap", name, { data: { mesh: toYaml(config) } });

export const patch = (applyTo: string, value: object, context = "GATEWAY") =>
  object("EnvoyFilter", "other", {
    spec: {
      configPatches: [
        {
          applyTo,
          ...(applyTo === "HTTP_ROUTE" && { match: { context } }),
          patch: { operation: "MERGE", value },
        },
      ],
    },
  });
