/** The share of a healthy service's requests that fail. */
export const HEALTHY = 1 / 1000;

/** Upper bounds. CPU is a share of the floor's: that of a filter whose callbacks are empty. */
export const TARGETS = {
  /** Over a filter that only reads both header maps. */
  atRest: 0.05,
  atRestOnMeshTraffic: 0.07,
  /** Over release 0.2.0. */
  awake: 0.08,
  megabytesOverFloor: 12,
  moduleKilobytes: 80,
  /** Load on a dead service, as a multiple of the requests that need it. */
  loadAtOnset: 3,
  loadSettled: 1.15,
};
