/** The programs that the cluster is made of, each pinned, fetched or built once into the user's cache. */
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { DEFAULT_ENVOY_VERSION, fetchEnvoy } from "../../src/drill/envoy/fetch.ts";
import { buildOnce, CACHE, go, QUICK_BUILD } from "../support/go.ts";

const PACKAGES = [
  "bubblewrap=0.11.1",
  "crane=0.21.6",
  "etcd=3.4.16",
  "kubernetes-client=1.34.3",
  "kubernetes-helm=4.2.0",
  "kubernetes-server=1.34.3",
];
/** A snapshot of Istio 1.32, the same as in test/istio/pilot/go.mod, so that the two builds share their work. */
const ISTIO = "v0.0.0-20261107013529-19cc19624069";
const ENVOY_GATEWAY = "v1.9.1";

const run = promisify(execFile);

async function installPackages() {
  const hash = createHash("sha256").update(PACKAGES.join()).digest("hex").slice(0, 12);
  const folder = join(CACHE, `kubernetes-${hash}`);
  // A conda environment cannot be moved, so a mark says that it is whole.
  const mark = join(folder, "installed");
  if (!existsSync(mark)) {
    console.error(`Installing Kubernetes into ${folder}, once.`);
    rmSync(folder, { recursive: true, force: true });
    await run("micromamba", ["create", "-yq", "-p", folder, "-c", "conda-forge", ...PACKAGES]).catch(
      (cause) => {
        throw cause.code === "ENOENT" ? new Error("The Kubernetes tests need micromamba on PATH.") : cause;
      },
    );
    writeFileSync(mark, "");
  }
  return join(folder, "bin");
}

/** Builds a module's programs, under its own go.mod and go.sum, and copies some of its files beside them. */
async function buildModule(
  folder: string,
  { module, version, programs, files, linkerFlags = "" }: Record<string, any>,
) {
  const packages = programs.map((path: string) => `${module}/${path}@${version}`);
  await go(["install", QUICK_BUILD, `-ldflags=-s -w ${linkerFlags}`, ...packages], {
    env: { GOBIN: folder },
  });
  const { Dir } = JSON.parse(await go(["mod", "download", "-json", `${module}@${version}`]));
  await run("cp", ["-r", "--no-preserve=mode", ...files.map((path: string) => join(Dir, path)), folder]);
  // Containers run as other users.
  await run("chmod", ["-R", "a+rX", folder]);
}

const buildIstio = () =>
  buildOnce(join(CACHE, `istio-${ISTIO}`), (folder) =>
    buildModule(folder, {
      module: "istio.io/istio",
      version: ISTIO,
      programs: ["pilot/cmd/pilot-discovery", "pilot/cmd/pilot-agent", "istioctl/cmd/istioctl"],
      files: ["manifests/charts", "tools/packaging/common/envoy_bootstrap.json"],
      // istiod gives a proxy that states no version none of its newer config.
      linkerFlags: "-X istio.io/istio/pkg/version.buildVersion=1.32.0",
    }),
  );

const buildEnvoyGateway = () =>
  buildOnce(join(CACHE, `envoy-gateway-${ENVOY_GATEWAY}`), async (folder) => {
    await buildModule(folder, {
      module: "github.com/envoyproxy/gateway",
      version: ENVOY_GATEWAY,
      programs: ["cmd/envoy-gateway"],
      files: ["charts/gateway-helm"],
    });
    // Their release fills these in.
    const values = readFileSync(join(folder, "gateway-helm/values.tmpl.yaml"), "utf8")
      .replace("${GatewayImage}", `docker.io/envoyproxy/gateway:${ENVOY_GATEWAY}`)
      .replace("${GatewayImagePullPolicy}", "Never");
    writeFileSync(join(folder, "gateway-helm/values.yaml"), values);
  });

export async function installTools() {
  return {
    packages: await installPackages(),
    envoy: await fetchEnvoy(process.env.BUCKSTOP_ENVOY_VERSION || DEFAULT_ENVOY_VERSION, console.error),
    istio: await buildIstio(),
    envoyGateway: await buildEnvoyGateway(),
  };
}

export type Tools = Awaited<ReturnType<typeof installTools>>;
