/** The scenario file as people write it. schema/scenario.schema.json is generated from this. */
import { z } from "zod";
import { REASONS } from "../result.ts";
import { Duration, MarkText, Name, PositiveDuration, Share, TargetText, toMs } from "./units.ts";

const count = (min: number, max: number): z.ZodInt => z.int().min(min).max(max);
const Limit = count(0, 1_000_000_000);

const window = {
  from: MarkText.optional().describe("Default: the start."),
  until: MarkText.optional().describe("Default: the end."),
};
const Window = z.strictObject(window).meta({ id: "window" });

export const RETRY_CONDITIONS = [
  "5xx",
  "gateway-error",
  "reset",
  "reset-before-request",
  "connect-failure",
  "refused-stream",
  "retriable-4xx",
  "retriable-status-codes",
  "envoy-ratelimited",
  "cancelled",
  "deadline-exceeded",
  "internal",
  "resource-exhausted",
  "unavailable",
] as const;

const CircuitBreaker = z
  .strictObject({ maxConnections: Limit, maxPendingRequests: Limit, maxRequests: Limit, maxRetries: Limit })
  .partial()
  .meta({ id: "circuitBreaker", description: "Envoy's limits for the dependency. Default: none." });

const OutlierDetection = z
  .strictObject({
    consecutiveErrors: count(1, 1000),
    interval: PositiveDuration,
    ejectFor: PositiveDuration,
    maxEjected: Share,
  })
  .partial()
  .meta({ id: "outlierDetection", description: "Ejects replicas that keep failing." });

const EnvoyBudget = z
  .strictObject({
    percent: z.number().min(0).max(100),
    minConcurrency: Limit,
    interval: PositiveDuration.describe("Envoy's budget_interval. Not in the model. Default: none."),
  })
  .partial()
  .meta({ id: "envoyBudget", description: "Envoy's own budget, which counts concurrent retries." });

const AdmissionControl = z
  .strictObject({
    window: Duration.refine((time) => toMs(time) >= 1000, "must be at least 1s").describe("Default: 30s."),
    successRate: Share.describe("Below this, calls are rejected at random. Default: 95%."),
    maxRejected: Share.describe("Default: 80%."),
  })
  .partial()
  .meta({
    id: "admissionControl",
    description: "Envoy's admission control filter, on the caller. Not in the model.",
  });

const AdaptiveConcurrency = z
  .strictObject({
    minLimit: count(1, 1_000_000).describe("The limit while it measures the least latency. Default: 3."),
    maxLimit: count(1, 1_000_000).describe("Default: 1000."),
    interval: PositiveDuration.describe("How often it sets the limit. Default: 100ms."),
  })
  .partial()
  .meta({
    id: "adaptiveConcurrency",
    description: "Envoy's adaptive concurrency filter, inbound. Not in the model.",
  });

const AppRetries = z
  .strictObject({
    attempts: count(1, 100).describe("Tries in all, the first included."),
    backoff: Duration.optional().describe("The pause after the first try. Default: none."),
    multiplier: z
      .number()
      .min(1)
      .max(100)
      .optional()
      .describe("Each pause is so many times the last. Default: 1."),
    maxBackoff: Duration.optional().describe("The longest pause. Default: no limit."),
    jitter: Share.optional().describe("Each pause is cut at random by up to this share. Default: 0."),
    counter: z.boolean().optional().describe("Number the tries in a header, as gRPC and the AWS SDKs do."),
    obeysStopSignals: z.boolean().optional().describe("Give up when a response says not to retry."),
    obeysRetryAfter: z.boolean().optional().describe("Add to the pause what Retry-After asks for."),
    changingHeader: z
      .boolean()
      .optional()
      .describe("Send a header with a new value on every try, as a tracer does."),
  })
  .meta({ id: "appRetries", description: "A retry loop in the code of an app or an end client." });

const orOff = <T extends z.ZodType>(setting: T): z.ZodUnion<[T, z.ZodLiteral<false>]> =>
  z.union([setting, z.literal(false)]);

/** How a call is made. The most specific place wins: the call, then the calling service, then `defaults`. */
const Policy = z
  .strictObject({
    retries: count(0, 100).describe("Retries by the caller's Envoy. Default: 0, no retry policy."),
    retryOn: z
      .array(z.union([z.enum(RETRY_CONDITIONS), count(400, 599)]))
      .min(1)
      .describe("Envoy's conditions, and HTTP status codes. Default: 5xx and the five gRPC conditions."),
    backoff: PositiveDuration.describe("Envoy's base interval between retries. Default: 25ms."),
    timeout: orOff(PositiveDuration).describe("For the call with all its retries. Default: 15s."),
    perTryTimeout: orOff(PositiveDuration).describe("For each attempt. Default: none."),
    avoidPreviousHost: z.boolean().describe("Retry on another replica, as Istio does. Default: true."),
    circuitBreaker: orOff(CircuitBreaker),
    outlierDetection: orOff(OutlierDetection),
    envoyBudget: orOff(EnvoyBudget),
    admissionControl: orOff(AdmissionControl),
    appRetries: orOff(AppRetries),
    appTimeout: orOff(PositiveDuration).describe("The app abandons a try after this long. Default: never."),
  })
  .partial();

const Call = z
  .union([
    TargetText,
    Policy.extend({
      to: TargetText,
      optional: z
        .union([z.boolean(), Window])
        .optional()
        .describe("The request succeeds even if this call fails: always, or within a window."),
      detached: z.boolean().optional().describe("Fire and forget: the app does not wait for the answer."),
      share: Share.optional().describe("The share of requests that make this call. Default: all."),
    }),
  ])
  .meta({ id: "call" });

const Parallel = z.strictObject({
  parallel: z.array(Call).min(1),
  failFast: z
    .boolean()
    .optional()
    .describe("When a required call fails, cancel the others. Default: wait for all."),
});

const Calls = z
  .array(z.union([Call, Parallel]))
  .meta({ id: "calls", description: "Made one after another. A required call that fails ends the request." });

const Latency = Duration.describe("The app's own work for a request, before its calls. Default: none.");

const Endpoint = z
  .strictObject({
    calls: Calls,
    latency: Latency,
    method: z.enum(["GET", "POST", "PUT", "PATCH", "DELETE"]).describe("For HTTP. Default: GET."),
    path: z
      .string()
      .regex(/^\/[\w.~/-]{0,200}$/, "must be a path such as /orders/17")
      .describe("For HTTP. Default: /ENDPOINT."),
  })
  .partial()
  .meta({ id: "endpoint" });

const Filter = z
  .union([z.boolean(), z.record(z.string(), z.unknown())])
  .meta({ id: "filter", description: "Filter config without `role`, or false to run without the filter." });

export const CONTEXT_KINDS = ["baggage", "trace", "request-id"] as const;

const ProxyPolicy = Policy.omit({ appRetries: true, appTimeout: true });
const Replicas = count(1, 100);

const Refusal = z
  .strictObject({
    status: count(400, 599).describe("Default: 503."),
    cost: Duration.describe("How long it takes a worker to refuse a request. Default: no time."),
    retryAfter: PositiveDuration.describe("Sent as Retry-After, rounded up to seconds. Default: none."),
  })
  .partial()
  .meta({ id: "refusal", description: "How a service with a full queue turns requests away." });

const InboundRetries = Policy.pick({ retryOn: true, backoff: true, perTryTimeout: true })
  .extend({ retries: count(0, 100) })
  .meta({ id: "inboundRetries", description: "Retries by the service's own Envoy, towards its app." });

const Relay = ProxyPolicy.extend({
  role: z.enum(["relay", "edge"]).optional().describe("The filter's role. Default: relay."),
  replicas: Replicas.optional(),
  filter: Filter.optional(),
}).meta({
  id: "relay",
  description: "Every call to the service passes through an Envoy with no app, with this policy.",
});

const Settings = Policy.extend({
  protocol: z.enum(["http", "grpc"]).describe("What the service speaks. Default: http."),
  urls: z
    .enum(["keyed", "fixed"])
    .describe(
      "Whether the HTTP URLs of the service hold a key for each request, as in ?id=17. Default: keyed.",
    ),
  replicas: Replicas.describe("Each has its own app and its own Envoy. Default: 1."),
  forwards: z
    .union([z.array(z.enum(CONTEXT_KINDS)), z.literal("none")])
    .describe("The context that the app copies to its calls. Default: baggage and trace."),
  cancels: z.boolean().describe("The app stops work when its caller leaves. Default: false."),
  latency: Latency,
  workers: count(1, 1_000_000).describe("Requests that a replica serves at once. Default: no limit."),
  queue: Limit.describe("Requests that may wait for a worker; more are refused. Default: no limit."),
  refusal: Refusal,
  inboundRetries: orOff(InboundRetries),
  adaptiveConcurrency: orOff(AdaptiveConcurrency),
  module: orOff(z.string().min(1).max(4096)).describe(
    "Another build of the filter: its path, from this file.",
  ),
}).partial();

const Service = Settings.extend({
  calls: Calls,
  endpoints: z.record(Name, Endpoint).describe("In place of `calls`, for a service with several endpoints."),
  jobs: z
    .array(z.strictObject({ every: PositiveDuration, calls: Calls }))
    .describe("Calls that each replica makes in the background, outside any request."),
  filter: Filter,
  relay: orOff(Relay),
})
  .partial()
  .meta({ id: "service" });

const Fault = z
  .strictObject({
    service: TargetText,
    replica: count(1, 100).optional().describe("Counted from 1. Default: every replica."),
    callsFrom: z
      .strictObject({ service: Name, replica: Replicas.optional() })
      .optional()
      .describe("Strike only the calls of this service, or of one of its replicas, as a bad zone does."),
    ...window,
    errors: Share.optional().describe("This share of attempts fails, at random."),
    badKeys: Share.optional().describe("This share of the requests sent fails here, on every attempt."),
    hangs: Share.optional().describe("This share of attempts is never answered."),
    delay: Duration.optional().describe("Added to the service's latency."),
    slowdown: z.number().positive().max(1000).optional().describe("Multiplies the service's latency."),
    down: z.literal(true).optional().describe("The app refuses connections; its Envoy stays up."),
    gone: z
      .literal(true)
      .optional()
      .describe("The pod is gone, with its Envoy. Callers still have its address."),
    cannotReach: Name.optional().describe("The service's Envoy cannot connect to this dependency."),
    status: count(400, 599).optional().describe("The HTTP status of `errors` and `badKeys`. Default: 503."),
    afterCalls: z.boolean().optional().describe("Fail or hang after making the calls. Default: before."),
  })
  .meta({ id: "fault" });

const Rate = z.number().min(0.01).max(1_000_000);

const Load = z
  .strictObject({
    to: z
      .union([TargetText, z.array(TargetText).min(1), z.record(TargetText, count(1, 1000))])
      .describe(
        "One target, several in turn, or targets with weights. Default: the first service that nothing calls.",
      ),
    requests: count(1, 10_000_000).describe("How many to send. Default: 200, unless `duration` is given."),
    duration: PositiveDuration.describe("How long to send."),
    clients: count(1, 10_000).describe("Closed loop: each waits for its answer. Default: 8."),
    rate: Rate.describe("Open loop: requests a second, whatever comes back."),
    rateChanges: z
      .array(z.strictObject({ at: PositiveDuration, rate: Rate }))
      .max(1000)
      .describe("From each of these times on, another rate."),
    timeout: PositiveDuration.describe("A client gives up on a try after this long. Default: 30s."),
    clientRetries: orOff(AppRetries).describe("End clients retry errors and their own timeouts."),
    users: count(1, 10_000_000).describe(
      "So many end clients take turns, each with its own address, cookie and authorization. " +
        "Default with `clientRetries`: one for each request.",
    ),
    warmup: MarkText.describe("Requests sent before this are left out of the overall result."),
    requestsPerTrace: count(1, 10_000_000).describe(
      "So many requests in a row share a trace id. Default: 1.",
    ),
  })
  .partial()
  .meta({ id: "load" });

const Variant = z
  .strictObject({
    filter: Filter,
    defaults: Settings.meta({ id: "settings" }),
    services: z.record(Name, Service),
    gateway: z.union([z.boolean(), ProxyPolicy]).meta({
      id: "gateway",
      description: "Send the load through an Envoy as a gateway, with this policy.",
    }),
    faults: z.array(Fault),
    load: Load,
  })
  .partial();

function bound<T extends z.ZodType<number | string>>(value: T, id: string) {
  const range = z.strictObject({ min: value.optional(), max: value.optional() });
  const near = z.strictObject({ near: z.string().describe("Another variant."), within: value });
  const atLeast = z.strictObject({ atLeast: z.string().describe("Another variant."), within: value });
  const atMost = z.strictObject({ atMost: z.string().describe("Another variant."), within: value });
  return z
    .union([value, range, near, atLeast, atMost])
    .meta({ id, description: "Exact, a range, or compared with another variant." });
}
const NumberBound = bound(z.number().min(0), "numberBound");
const ShareBound = bound(Share, "shareBound");
const TimeBound = bound(Duration, "timeBound");

const Expectation = z
  .strictObject({
    variant: z.string().optional().describe("Default: every variant."),
    phase: z.string().optional().describe("Default: the whole run after the warm-up."),
    served: ShareBound.optional().describe("The share of the requests sent that succeeded."),
    load: z.record(Name, NumberBound).optional().describe("Requests received per request sent, by service."),
    recovery: z
      .union([z.literal("never"), TimeBound])
      .optional()
      .describe("From the end of the last fault until 95% of each second's requests are served for good."),
    unclaimed: z
      .record(Name, ShareBound)
      .optional()
      .describe("The share of verdicts that unclaim, by service."),
    verdicts: z
      .record(Name, z.partialRecord(z.enum(REASONS), NumberBound))
      .optional()
      .describe("Counts, by service and reason."),
    metrics: z
      .record(z.string(), NumberBound)
      .optional()
      .describe('The sum at the end of the run of a selector such as buckstop_links_total{kind="token"}.'),
    edges: z
      .array(
        z.strictObject({
          service: TargetText,
          dependency: Name,
          class: z.enum(["fail-close", "fail-open", "unknown"]),
        }),
      )
      .optional()
      .describe("What the filter has learned by the end of the run."),
  })
  .meta({ id: "expectation" });

export const ScenarioFormat = z
  .strictObject({
    $schema: z.string().optional(),
    version: z.literal(1, "must be 1").optional().describe("The version of this format. Default: 1."),
    name: z.string().max(200).optional(),
    description: z.string().max(5000).optional(),
    seed: z.int().min(0).max(0xffffffff).optional().describe("Decides which requests fail. Default: 1."),
    ...Variant.shape,
    services: z.record(Name, Service),
    variants: z
      .record(z.string().min(1).max(60), Variant.meta({ id: "variant" }))
      .optional()
      .describe('Changes to the rest of the file, each run on a new mesh. Default: "without" and "with".'),
    phases: z.record(z.string().min(1).max(60), Window).optional().describe("Parts of the run to report on."),
    expect: z.array(Expectation).optional().describe("A miss sets the exit code to 1."),
  })
  .meta({ title: "buckstop scenario" });

export type ScenarioFile = z.infer<typeof ScenarioFormat>;
export type VariantFile = z.infer<typeof Variant>;
export type ServiceFile = z.infer<typeof Service>;
export type PolicyFile = z.infer<typeof Policy>;
export type CallFile = z.infer<typeof Call>;
export type CallsFile = z.infer<typeof Calls>;
export type FaultFile = z.infer<typeof Fault>;
export type LoadFile = z.infer<typeof Load>;
export type WindowFile = z.infer<typeof Window>;
export type BoundFile = z.infer<typeof ShareBound>;
export type ExpectationFile = z.infer<typeof Expectation>;

export function scenarioJsonSchema(): object {
  return z.toJSONSchema(ScenarioFormat, { target: "draft-7" });
}
