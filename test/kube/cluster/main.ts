/**
 * The node. It runs as root in namespaces of its own, and ends when its standard input closes. The kernel then ends
 * every other process there, and drops the links, rules and files, so there is nothing to clean up after a crash.
 */
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, openSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { fileURLToPath } from "node:url";
import { waitFor } from "../../../src/drill/envoy/wait.ts";
import { packagePath } from "../../../src/package.ts";
import type { Tools } from "../tools.ts";
import { ADMIN_TOKEN, isReady } from "./api.ts";
import { serveNames } from "./dns.ts";
import { buildImages } from "./images.ts";
import { runKubelet } from "./kubelet.ts";
import * as layout from "./layout.ts";
import { createNodeNetwork } from "./network.ts";

const { CERTIFICATE, KEY, KUBECONFIG, LOGS, NODE_IP, REGISTRY, STATE } = layout;
const tools: Tools = JSON.parse(process.argv[2]!);

/** Starts a program that the cluster cannot do without. */
function keep(program: string, flags: Record<string, unknown>, ...words: string[]) {
  const log = openSync(join(LOGS, program), "a");
  const args = [...words, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)];
  spawn(program, args, { stdio: ["ignore", log, log] }).on("exit", () => {
    throw new Error(`${program} stopped:\n${readFileSync(join(LOGS, program), "utf8").slice(-3000)}`);
  });
}

function writeCredentials() {
  const names = `subjectAltName=IP:${NODE_IP},IP:${layout.API_SERVICE_IP},DNS:kubernetes.default.svc,DNS:${REGISTRY}`;
  const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext ${names} -keyout ${KEY} -out ${CERTIFICATE}`;
  execFileSync("openssl", request.split(" "), { stdio: "pipe" });
  writeFileSync(`${STATE}/users`, `${ADMIN_TOKEN},operator,1,system:masters\n`);
  const config = {
    "current-context": "test",
    contexts: [{ name: "test", context: { cluster: "test", user: "operator", namespace: "shop" } }],
    clusters: [
      { name: "test", cluster: { server: layout.API_ORIGIN, "certificate-authority": CERTIFICATE } },
    ],
    users: [{ name: "operator", user: { token: ADMIN_TOKEN } }],
  };
  writeFileSync(KUBECONFIG, JSON.stringify(config), { mode: 0o600 });
}

async function startKubernetes() {
  keep("etcd", { "data-dir": `${STATE}/etcd` });
  keep("kube-apiserver", {
    "etcd-servers": "http://localhost:2379",
    "advertise-address": NODE_IP,
    "tls-cert-file": CERTIFICATE,
    "tls-private-key-file": KEY,
    "token-auth-file": `${STATE}/users`,
    "authorization-mode": "RBAC",
    "service-cluster-ip-range": layout.SERVICE_RANGE,
    "service-account-issuer": "https://kubernetes.default.svc",
    "service-account-key-file": KEY,
    "service-account-signing-key-file": KEY,
    "enable-priority-and-fairness": false,
  });
  await waitFor("the API server", isReady, 300);
  keep("kubectl", {}, "proxy");
  serveNames();
  await runKubelet(buildImages(tools));
  keep("kube-controller-manager", {
    kubeconfig: KUBECONFIG,
    "leader-elect": false,
    "root-ca-file": CERTIFICATE,
    "kube-api-qps": 200,
    controllers:
      "deployment,replicaset,job,endpointslice,namespace,serviceaccount,garbagecollector,root-ca-cert-publisher,clusterrole-aggregation",
  });
  keep("kube-proxy", {
    kubeconfig: KUBECONFIG,
    "hostname-override": layout.NODE_NAME,
    "iptables-min-sync-period": 0,
    // Its defaults would change settings of the whole machine.
    "conntrack-max-per-core": 0,
    "oom-score-adj": 0,
  });
}

/** crane's registry, behind TLS. */
function startRegistry() {
  keep("crane", { address: "127.0.0.1:5000" }, "registry", "serve");
  const identity = { cert: readFileSync(CERTIFICATE), key: readFileSync(KEY) };
  createServer(identity, (client) => pipeline(client, connect(5000, "127.0.0.1"), client, () => {})).listen(
    443,
  );
}

/** What an operator's shell has: the tools on its PATH, and a folder to work in. */
function furnishShell() {
  const script = (path: string, body: string) =>
    writeFileSync(path, `#!/bin/bash\n${body}\n`, { mode: 0o755 });
  const node = (...args: string[]) => [process.execPath, ...args].map((word) => `'${word}'`).join(" ");
  const standIn = node(...process.execArgv, fileURLToPath(new URL("streams.ts", import.meta.url)));
  script(`${STATE}/bin/buckstop`, `exec ${node(packagePath("dist/cli/main.js"))} "$@"`);
  script(
    `${STATE}/bin/kubectl`,
    `[[ " $* " =~ \\ (exec|port-forward|logs)\\  ]] && exec ${standIn} "$@"\nexec '${tools.packages}/kubectl' "$@"`,
  );
  symlinkSync(join(tools.istio, "istioctl"), `${STATE}/bin/istioctl`);
  symlinkSync(packagePath("envoy"), `${STATE}/home/envoy`);
  const variables = Object.entries(process.env).map(([name, value]) => `'${name}=${value}'`);
  script(`${STATE}/enter`, `cd ${STATE}/home && exec env -i ${variables.join(" ")} "$@"`);
}

process.stdin.on("end", () => process.exit()).resume();
process.umask(0o022);
Object.assign(process.env, {
  PATH: [`${STATE}/bin`, "/usr/sbin:/usr/bin", tools.packages, dirname(process.execPath)].join(":"),
  HOME: `${STATE}/home`,
  KUBECONFIG,
  SSL_CERT_FILE: CERTIFICATE,
  ISTIO_VERSION: "1.32.0",
  CLOUD_PLATFORM: "none",
});
for (const folder of [LOGS, `${STATE}/bin`, `${STATE}/home`]) mkdirSync(folder, { recursive: true });
writeFileSync(`${STATE}/hosts`, `127.0.0.1 localhost\n${NODE_IP} ${REGISTRY}\n`);
execFileSync("mount", ["--bind", `${STATE}/hosts`, "/etc/hosts"]);

await createNodeNetwork();
writeCredentials();
startRegistry();
await startKubernetes();
furnishShell();
console.log("ready");
