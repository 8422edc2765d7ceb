import { expect, test } from "vitest";
import { parseManifests } from "../../src/mesh/manifests.ts";
import { meshRoutes, policiesFor } from "../../src/mesh/mesh-routes.ts";
import {
  ISTIO_DEFAULT_POLICY,
  multipliesOn,
  NO_RETRIES,
  retriesStatus,
} from "../../src/mesh/retry-policy.ts";
import { object } from "../check/samples.ts";

const routesOf = (...documents: string[]) => meshRoutes(parseManifests(documents.join("---\n"), "input"));
const route = [{ destination: { host: "cart" } }];
const service = (http: object[], spec = {}, name = "cart") =>
  object("VirtualService", name, { spec: { hosts: ["cart"], http, ...spec } });

test.each([
  [undefined, ISTIO_DEFAULT_POLICY],
  [{ attempts: 3 }, { ...ISTIO_DEFAULT_POLICY, retries: 3 }],
  [{ attempts: 0, retryOn: "5xx" }, NO_RETRIES],
  [{ retryOn: "5xx" }, NO_RETRIES],
  [
    { attempts: 1, retryOn: 503 },
    { retries: 1, retryOn: ["503"] },
  ],
  [
    { attempts: 2, retryOn: "reset, 5xx", perTryTimeout: "1s" },
    { retries: 2, retryOn: ["reset", "5xx"], perTryTimeout: "1s" },
  ],
])("retries: %j", (retries, policy) => {
  expect(routesOf(service([{ route, retries }])).routes[0]?.policy).toEqual(policy);
});

test("Istio's default policy multiplies on gRPC alone", () => {
  expect(multipliesOn(ISTIO_DEFAULT_POLICY)).toEqual(["grpc"]);
  expect(retriesStatus(ISTIO_DEFAULT_POLICY, 503)).toBe(false);
  expect(
    [500, 503].map((status) => retriesStatus({ retries: 1, retryOn: ["gateway-error"] }, status)),
  ).toEqual([false, true]);
});

test.each([
  object("ConfigMap", "istio-1-31", { data: { mesh: "defaultHttpRetryPolicy: { attempts: 4 }" } }),
  object("IstioOperator", "mesh", { spec: { meshConfig: { defaultHttpRetryPolicy: { attempts: 4 } } } }),
])("the mesh default stands in for a route's policy (%#)", (mesh) => {
  const { routes, fallback } = routesOf(service([{ route }]), mesh);
  expect([routes[0], fallback]).toMatchObject(
    Array(2).fill({ from: "mesh default", policy: { retries: 4 } }),
  );
});

test("a delegate's routes inherit the policy of the route that names it", () => {
  const root = service([{ delegate: { name: "inner" }, retries: { attempts: 5 } }]);
  const inner = service([{ route, retries: { attempts: 1 } }, { route }], { hosts: [] }, "inner");
  expect(routesOf(root, inner).routes.map(({ policy }) => policy.retries)).toEqual([1, 5]);
});

test("an HTTPRoute's retry adds its codes to Istio's conditions", () => {
  const rules = [{ backendRefs: [{ name: "cart" }], retry: { codes: [500] } }];
  const routes = routesOf(
    object("HTTPRoute", "cart", { spec: { parentRefs: [{ kind: "Service", name: "cart" }], rules } }),
  );
  expect(policiesFor(routes, "cart")).toMatchObject([
    { policy: { retries: 2, retryOn: [...ISTIO_DEFAULT_POLICY.retryOn, "500"] } },
  ]);
});

test("a call gets the policies of the routes to its service that apply in its caller", () => {
  const routes = routesOf(
    service([{ route, retries: { attempts: 3 } }]),
    service([{ route, retries: { attempts: 5 } }], { hosts: ["*"], gateways: ["ingress"] }, "public"),
  );
  const retries = (name: string, caller?: "gateway") =>
    policiesFor(routes, name, caller).map(({ policy }) => policy.retries);
  for (const name of ["cart", "cart.shop", "cart.shop.svc.cluster.local"]) expect(retries(name)).toEqual([3]);
  for (const name of ["cart.other", "car", "cart-v2"]) expect(retries(name)).toEqual([2]);
  expect(retries("cart", "gateway")).toEqual([5]);
});
