import fc from "fast-check";

const pattern = fc.stringMatching(/^[a-z*.{}/ -]{1,12}$/);
const list = <T>(item: fc.Arbitrary<T>) => fc.array(item, { maxLength: 3 });
const upTo = (most: number) => fc.nat(1000).map((thousandths) => (thousandths * most) / 1000);

const rule = fc
  .record(
    {
      endpoint: pattern,
      path: pattern.map((rest) => `/${rest}`),
      method: fc.constantFrom("GET", "POST"),
      dependency: pattern,
    },
    { requiredKeys: [] },
  )
  .filter((fields) => Object.keys(fields).length > 0);

const pin = fc
  .tuple(rule, fc.constantFrom("fail-open", "fail-close"))
  .map(([fields, kind]) => ({ ...fields, class: kind }));

/** Any config that docs/config.md allows, but for other header names. */
export const goodConfig = fc.record(
  {
    role: fc.constantFrom("inbound", "outbound", "edge", "relay"),
    preset: fc.constantFrom("ownership", "adaptive", "adaptive", "uber"),
    linkWindowMs: upTo(10_000),
    nameByPath: fc.boolean(),
    sendToken: fc.boolean(),
    retryBucket: fc.boolean(),
    lifts: fc.boolean(),
    rest: fc.boolean(),
    mode: fc.constantFrom("enforce", "enforce", "observe", "off"),
    enforcePercent: upTo(100),
    service: fc.stringMatching(/^[\w.-]{1,100}$/),
    failures: fc.record(
      {
        http: list(fc.oneof(fc.constantFrom("4xx", "5xx"), fc.integer({ min: 400, max: 599 }))),
        grpc: list(fc.oneof(fc.constantFrom("UNAVAILABLE", "ABORTED"), fc.integer({ min: 1, max: 16 }))),
      },
      { requiredKeys: [] },
    ),
    endpoints: list(fc.stringMatching(/^(GET )?(\/(a|\{id\}|\*|\*\*|)){1,4}$/)),
    exempt: list(rule),
    pins: list(pin),
    external: list(pattern),
    retryBudget: fc.record({ percent: upTo(100) }),
    blameAbove: upTo(1),
    calmBelow: upTo(1),
    absorb: fc.constantFrom("never", "marked", "repeats"),
    ownership: fc.boolean(),
    handUpUnreached: fc.boolean(),
    linkByTime: fc.boolean(),
    timeoutGuard: fc.boolean(),
    countAppRetries: fc.boolean(),
    sendStopSignals: fc.boolean(),
    obeyStopSignals: fc.boolean(),
  },
  { requiredKeys: ["role", "mode"] },
);

/** Takes learning and guesswork out of the verdict, so that it depends on the ledger alone. */
export const LEDGER_ONLY = {
  preset: "ownership",
  sendToken: true,
  pins: [{ dependency: "*", class: "fail-close" }],
  calmBelow: 0,
  linkByTime: false,
  timeoutGuard: false,
  absorb: "never",
};
