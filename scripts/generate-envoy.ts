/** Rewrites the ready manifests under envoy/istio, and the generated parts of the Helm chart. */
import { writeFolderWhole } from "../src/io/files.ts";
import { packagePath } from "../src/package.ts";
import { chartFiles, istioFiles } from "./generated-files.ts";

await writeFolderWhole(packagePath("envoy/istio"), Object.entries(istioFiles()));
await writeFolderWhole(packagePath("envoy/helm/buckstop"), Object.entries(chartFiles()));
