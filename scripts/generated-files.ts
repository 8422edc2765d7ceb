/** The files under envoy/ that follow from the module, the version and the config's schema. */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { ISTIO_APIS } from "../src/deploy/defaults.ts";
import { buildImage, sha256 } from "../src/deploy/image.ts";
import { meshValues } from "../src/deploy/stat-tags.ts";
import { toComment, toYaml } from "../src/deploy/yaml-output.ts";
import { modulePath, packagePath, VERSION } from "../src/package.ts";
import { chartSchema } from "./chart-schema.ts";

type Files = Record<string, string | Buffer>;

/** By path within envoy/istio. */
export function istioFiles(): Files {
  const advice =
    "Values for istiod's chart. This list replaces the mesh config's, so add any tags that it has.";
  const files: Files = { "stat-tags.yaml": toComment(advice) + toYaml(meshValues()) };
  for (const api of ISTIO_APIS) {
    const image = api === "envoyfilter" ? [] : ["--image", `registry.example.com/buckstop:${VERSION}`];
    const command = [
      "--import",
      "tsx",
      packagePath("src/cli/main.ts"),
      "render",
      "istio",
      "--api",
      api,
      ...image,
    ];
    files[`${api}/buckstop.yaml`] = execFileSync(process.execPath, command, { stdio: "pipe" });
    files[`${api}/kustomization.yaml`] = toYaml({
      apiVersion: "kustomize.config.k8s.io/v1beta1",
      kind: "Kustomization",
      resources: ["buckstop.yaml"],
    });
  }
  return files;
}

/** By path within the chart. */
export function chartFiles(): Files {
  const module = readFileSync(modulePath());
  const digests = { module: sha256(module), image: buildImage(module).digest.replace("sha256:", "") };
  const chart = readFileSync(packagePath("envoy/helm/buckstop/Chart.yaml"), "utf8");
  return {
    "Chart.yaml": chart.replace(/^(version|appVersion): .*/gm, `$1: ${VERSION}`),
    "values.schema.json": `${JSON.stringify(chartSchema(), null, 2)}\n`,
    "files/buckstop.wasm": module,
    "files/digests.json": `${JSON.stringify(digests, null, 2)}\n`,
  };
}
