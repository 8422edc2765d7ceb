import { chain } from "./model.ts";

export const IMPATIENT = { retries: 1, perTryTimeout: "300ms" };

export const hang = (service: string, more = {}) => ({ faults: [{ service, hangs: 1, ...more }] });
export const withAds = (timeout: string) => ({
  web: { calls: ["orders"] },
  orders: { calls: [{ to: "ads", optional: true, retries: 0, perTryTimeout: false, timeout }, "stock"] },
  ads: {},
  stock: {},
});

/** Each with the service at fault. */
export const HANGS: [string, object, string][] = [
  ["a full hang", chain(IMPATIENT, hang("stock")), "stock"],
  ["a hang in observe", chain(IMPATIENT, { ...hang("stock"), filter: { mode: "observe" } }), "stock"],
  ["a slow-down", chain(IMPATIENT, { faults: [{ service: "stock", delay: "450ms" }] }), "stock"],
  ["a stall after a good call", chain(IMPATIENT, hang("orders", { afterCalls: true })), "orders"],
  ["a hang of the first hop", chain(IMPATIENT, hang("web")), "web"],
  [
    "apps that cancel their calls when the caller leaves",
    chain(IMPATIENT, { ...hang("stock"), defaults: { cancels: true } }),
    "stock",
  ],
  [
    "deadlines in the apps alone, over gRPC",
    chain({}, { ...hang("stock"), defaults: { appTimeout: "300ms", protocol: "grpc" } }),
    "stock",
  ],
  [
    "some hangs, which retries below cure too late for the gateway",
    chain(IMPATIENT, { ...hang("stock", { hangs: 0.3 }), gateway: { timeout: "250ms" } }),
    "stock",
  ],
  [
    "an optional dependency that is waited for too long",
    chain(IMPATIENT, { ...hang("ads"), services: withAds("2s") }),
    "ads",
  ],
];
