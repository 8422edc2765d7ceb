/** Faults of `stock`, and the places where its callers may retry. Each pair is a storm. */
import { chain } from "./model.ts";

const POOL = {
  web: { calls: ["orders"] },
  orders: { calls: ["stock"] },
  stock: { latency: "50ms", workers: 2 },
};

export const FAULTS: Record<string, any> = {
  errors: { faults: [{ service: "stock", errors: 1 }] },
  "errors at random": { faults: [{ service: "stock", errors: 0.6 }] },
  "bad keys": { faults: [{ service: "stock", badKeys: 0.3 }] },
  "a hang": { faults: [{ service: "stock", hangs: 1 }] },
  "an overload": { faults: [{ service: "stock", slowdown: 5 }], services: POOL },
};

const TIMED = { appTimeout: "400ms" };
const APPS = { ...TIMED, appRetries: { attempts: 3, backoff: "10ms" } };
const CLIENTS = { clientRetries: { attempts: 3, backoff: "200ms" } };
const ENVOY = { retries: 1, perTryTimeout: "400ms" };

export const RETRIERS: Record<string, any> = {
  nobody: { defaults: TIMED },
  Envoy: { defaults: ENVOY, gateway: ENVOY },
  apps: { defaults: APPS },
  "apps that forward nothing": { defaults: { ...APPS, forwards: "none" } },
  "apps that forward nothing and call one URL": { defaults: { ...APPS, forwards: "none", urls: "fixed" } },
  "end clients": { defaults: TIMED, load: CLIENTS },
  everyone: { defaults: { ...APPS, appRetries: { attempts: 2 }, retries: 1 }, load: CLIENTS },
};

export function storm(fault: string, retrier: string, more: object = {}) {
  const { load, ...retrying } = RETRIERS[retrier];
  const scenario = { gateway: true, ...FAULTS[fault], ...retrying, ...more };
  return chain({}, { ...scenario, load: { rate: 20, requests: 120, ...load } });
}
