/** What `assess` accepts. Input past these is refused, but for names, which are shortened or pooled. */
export const LIMITS = {
  /** One JSON document, one line of JSON Lines, or one file of another kind; after gunzip. */
  recordMib: 256,
  nesting: 64,
  spans: 10_000_000,
  services: 10_000,
  /** Between endpoints. */
  edges: 200_000,
  /** The edges that lead to a service, summed over all services. */
  upstreamEdges: 30_000_000,
  /** Per service and kind of span. Further names are pooled as "other". */
  spanNames: 200,
  nameLength: 200,
  /** Of one call. A higher count in a trace is read as this. */
  retries: 99,
} as const;
