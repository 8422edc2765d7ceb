/** Rewrites the ready copies under envoy/istio/ with what `buckstop render istio` prints now. */
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { ISTIO_APIS } from "../src/deploy/defaults.ts";
import { toYaml } from "../src/deploy/yaml-output.ts";
import { packagePath, VERSION } from "../src/package.ts";

const kustomization = {
  apiVersion: "kustomize.config.k8s.io/v1beta1",
  kind: "Kustomization",
  resources: ["buckstop.yaml"],
};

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
  const manifests = execFileSync(process.execPath, command, { stdio: "pipe" });
  const folder = packagePath(`envoy/istio/${api}`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${folder}/buckstop.yaml`, manifests);
  writeFileSync(`${folder}/kustomization.yaml`, toYaml(kustomization));
}
