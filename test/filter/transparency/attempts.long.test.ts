/** In `enforce`, given the same answers, no call reaches its callee more often than without the filter. */
import fc from "fast-check";
import { expect, it } from "vitest";
import { ROLES } from "../../../src/filter/envoy-filter.ts";
import { POLICY } from "../envoy-bootstrap.ts";
import { answer, type EnvoySidecar } from "../envoy-sidecar.ts";
import { PRESETS, sideBySide, WITH_RELEASE } from "../envoy-suite.ts";
import { SCALE, SEED } from "../robustness/property.ts";
import { advice, type Outcome, outcomeWith, sent } from "./cases.ts";
import { RETRY_ON, RETRY_ON_ROUTES } from "./routes.ts";
import { messageOf, respond } from "./stage.ts";

const BELOW = "below";

const compare = sideBySide(
  {
    listeners: ROLES,
    unfiltered: "relay",
    routes: { outbound: RETRY_ON_ROUTES, edge: RETRY_ON_ROUTES, relay: RETRY_ON_ROUTES },
    clusters: [BELOW],
  },
  WITH_RELEASE,
);

const FAILURE: Outcome = { status: 503, grpc: { code: 14, messages: undefined }, headers: {} };

/** A call to a service with a sidecar. Its app may call a dead service before each answer; the last answer repeats. */
const anyCall = fc.noBias(
  fc.record({
    ...sent,
    caller: fc.constantFrom("outbound" as const, "edge" as const, "relay" as const),
    // Few even draws would pair an answer with a policy that retries it, and then the filter has nothing to do.
    retryOn: fc.oneof(fc.constantFrom(...RETRY_ON), fc.constantFrom("5xx", "unavailable")),
    callsBelow: fc.boolean(),
    outcomes: fc.array(fc.oneof(outcomeWith(advice), fc.constant(FAILURE)), { minLength: 1, maxLength: 3 }),
    /** A caller changes its ways once it has seen how its policy takes a failure. */
    times: fc.integer({ min: 1, max: 3 }),
  }),
);
type Call = typeof anyCall extends fc.Arbitrary<infer Drawn> ? Drawn : never;

/** How often the service's app, and the service below it, were reached each time. */
async function arrivals(sidecar: EnvoySidecar, call: Call): Promise<number[]> {
  const counts: number[] = [];
  for (let time = 0; time < call.times; time++) {
    let [atApp, below] = [0, 0];
    sidecar.dependency = (request, response) => {
      if (request.headers.host !== BELOW) return sidecar.behind("inbound")(request, response);
      below++;
      return answer(503)(request, response);
    };
    sidecar.app = async (request, response) => {
      const outcome = call.outcomes[atApp++] ?? call.outcomes.at(-1)!;
      if (call.callsBelow) await sidecar.callFor(request, { authority: BELOW });
      respond(request, response, outcome);
    };
    const message = messageOf(call);
    await sidecar.send(call.caller, { ...message, headers: { ...message.headers, [POLICY]: call.retryOn } });
    counts.push(atApp, below);
  }
  return counts;
}

it("under every retry_on and preset, from callers with and without the filter; release 0.2.0 adds attempts", async () => {
  const [withFewer, withMore] = [new Set<string>(), new Set<string>()];
  const holds = fc.asyncProperty(anyCall, async (call) => {
    const { plain, ...filtered } = await compare((sidecar) => arrivals(sidecar, call));
    for (const [subject, counts] of Object.entries(filtered)) {
      if (counts.some((count, at) => count < plain[at]!)) withFewer.add(subject);
      if (counts.some((count, at) => count > plain[at]!)) withMore.add(subject);
    }
    expect(PRESETS.filter((preset) => withMore.has(preset))).toEqual([]);
  });
  await fc.assert(holds, { seed: SEED, numRuns: 300 * SCALE, endOnFailure: true });
  expect(withMore).toEqual(new Set(["0.2.0"]));
  expect([...withFewer]).toEqual(expect.arrayContaining([...PRESETS]));
});
