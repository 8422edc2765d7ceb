/** The share of a healthy service's requests that fail. */
export const HEALTHY = 1 / 1000;

/** Upper bounds. CPU is a multiple of the floor's. */
export const TARGETS = {
  atRest: 1.08,
  atRestWithTls: 1.06,
  awakeOverRelease: 0.05,
  megabytesOverFloor: 12,
  moduleKilobytes: 80,
  /** Load on a dead service, as a multiple of the requests that need it. */
  loadAtOnset: 3,
  loadSettled: 1.15,
};
