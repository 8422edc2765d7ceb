/** What ties a call to the request that it serves, from the surest to none. */
export const enum LinkKind {
  Token,
  Trace,
  Time,
  None,
}

export const LINK_KIND_NAMES: StaticArray<string> = ["token", "trace", "time", "none"];
