/** What differs between the releases of Istio and of Envoy Gateway. Each number is a minor version of 1. */

export const ISTIO = {
  lastToRetry503: 23,
  /** The releases after 1.23 could be told to go on retrying 503, until the switch was removed. */
  lastWith503Switch: 26,
  firstWithMeshDefaultAtWaypoints: 31,
  firstWithInboundDefault: 32,
  newestKnown: 32,
};

/** The Envoy that a release of Istio ships: 1.36 with 1.28, up to 1.40 with 1.32. */
export function envoyOfIstio(minor: number): number {
  return minor + 8;
}

/** The Envoy that a release of Envoy Gateway ships: 1.36 with 1.6, up to 1.39 with 1.9. */
export function envoyOfGateway(minor: number): number {
  return minor + 30;
}

/**
 * On a CPU with memory protection keys, these releases of Envoy crash when their first Wasm filter arrives after
 * they have started. Those between them and the first safe one were not tried.
 */
export const FIRST_WASM_CRASH = { from: 35, to: 37, firstSafe: 39 };
