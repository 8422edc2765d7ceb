/** Istio from its own charts, which the operator's shell has under istio/. */
import { expect } from "vitest";
import { eventually, fixture, sh } from "./shell.ts";

export const linkCharts = (charts: string) =>
  sh(
    `mkdir istio; ln -s '${charts}'/{base,gateway} istio; ln -s '${charts}/istio-control/istio-discovery' istio/istiod`,
  );

/** Waits until the injector gives a pod with these labels a sidecar whose spec has this text. */
export const expectInjection = (text: string, labels: string) =>
  eventually(async () =>
    expect(
      await sh(`kubectl -n default run trial --image app --labels ${labels} --dry-run=server -o yaml`),
    ).toContain(text),
  );

export async function installControlPlane(revision?: string, flags = "") {
  const name = revision ? `istiod-${revision}` : "istiod";
  await sh(`helm install ${name} istio/istiod -n istio-system -f '${fixture("istiod.yaml")}' --set revision=${revision ?? ""} ${flags}
            kubectl -n istio-system rollout status deployment ${name}`);
  await expectInjection(
    "istio-proxy",
    revision ? `istio.io/rev=${revision}` : "sidecar.istio.io/inject=true",
  );
}

export async function installIstio() {
  await sh("helm install base istio/base -n istio-system --create-namespace");
  await installControlPlane();
  // The webhooks let everything pass until istiod has seen that they work.
  await eventually(async () =>
    expect(
      await sh("kubectl get validatingwebhookconfigurations -o jsonpath={..failurePolicy}"),
    ).not.toContain("Ignore"),
  );
}

/** Envoy Gateway's chart has a copy. */
export const installGatewayApi = () =>
  sh("kubectl apply --server-side -f gateway-helm/charts/crds/crds/gatewayapi-crds.yaml");

export const installGateway = (name: string, flags = "") =>
  sh(`helm install ${name} istio/gateway -n istio-system -f '${fixture("gateway.yaml")}' ${flags}
      kubectl -n istio-system rollout status deployment ${name}`);
