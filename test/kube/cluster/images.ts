/** In place of container images: a program, and the files that it needs on top of the machine's /usr. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import typescript from "typescript";
import { packagePath } from "../../../src/package.ts";
import type { Tools } from "../tools.ts";
import { STATE } from "./layout.ts";

export interface Image {
  entrypoint: string[];
  /** From the path in the container to the path on the node. */
  files: Record<string, string>;
}

function compileApp() {
  const source = readFileSync(new URL("../app.ts", import.meta.url), "utf8");
  const compilerOptions = { target: typescript.ScriptTarget.ES2023, module: typescript.ModuleKind.ES2022 };
  writeFileSync(`${STATE}/app.mjs`, typescript.transpileModule(source, { compilerOptions }).outputText);
  return `${STATE}/app.mjs`;
}

/** Istio's template, less an extension that it gives waypoints and that stock Envoy lacks. */
function bootstrapTemplate(istio: string) {
  const template = readFileSync(join(istio, "envoy_bootstrap.json"), "utf8");
  writeFileSync(`${STATE}/bootstrap.json`, template.replaceAll("if .metadata_discovery", "if false"));
  return `${STATE}/bootstrap.json`;
}

/** By the last part of the image's name. */
export function buildImages({ istio, envoy, envoyGateway }: Tools): Record<string, Image> {
  const program = (name: string, path: string, files = {}) => ({
    entrypoint: [name],
    files: { [`/usr/local/bin/${name}`]: path, ...files },
  });
  return {
    pilot: program("pilot-discovery", join(istio, "pilot-discovery")),
    proxyv2: program("pilot-agent", join(istio, "pilot-agent"), {
      "/usr/local/bin/envoy": envoy,
      "/var/lib/istio/envoy/envoy_bootstrap_tmpl.json": bootstrapTemplate(istio),
    }),
    gateway: program("envoy-gateway", join(envoyGateway, "envoy-gateway")),
    envoy: program("envoy", envoy),
    app: {
      entrypoint: ["node", "/app/app.mjs"],
      files: {
        "/usr/local/bin/node": process.execPath,
        "/app/app.mjs": compileApp(),
        "/app/node_modules": packagePath("node_modules"),
      },
    },
  };
}
