/**
 * One sidecar on the loader host. The test plays the caller, the app, the router and the dependencies:
 *
 *     const request = traced().receive();
 *     request.call("db", EXHAUSTED);
 *     request.respond(503).reason; // "passed"
 */
import {
  Flag,
  type HeaderInput,
  type HeaderList,
  type Plugin,
  ProxyHost,
  type ProxyOptions,
  type Route,
  type Stream,
  type StreamInfo,
  toHeaderList,
  toHeaderRecord,
} from "../../src/host/index.ts";

export const CLAIM = "x-uber-error-claim";
export const VETO = "x-envoy-ratelimited";
export const ORIGIN = "buckstop-origin";
export const RETRIED = "buckstop-retried";
export const LIFT = "buckstop-lift";
export const CALLER = "buckstop-caller";
export const ABSORBED = "buckstop-absorbed";
export const MAX_RETRIES = "x-envoy-max-retries";

export type Headers = Record<string, string | string[] | undefined>;

/** What a caller's filter sends to ask for the veto on 503 and UNAVAILABLE, if the call has no `x-request-id`. */
export const ASKS: Headers = { [CALLER]: "00000000 503 14" };

/** How a stream ends, as Envoy shows it to a filter. */
export interface Outcome extends Partial<StreamInfo> {
  /** Absent if the caller left before there was a response. */
  status?: number;
  headers?: Headers;
  trailers?: Headers;
  /** What becomes known only after the response's headers. */
  late?: Partial<StreamInfo>;
}

const reset = (cause: string) => `upstream_reset_before_response_started{${cause}}`;

// What Envoy reports under a policy of one retry.
export const OK: Outcome = { status: 200 };
export const RECOVERED: Outcome = { status: 200, attempts: 2 };
export const UNRETRIED: Outcome = { status: 503 };
export const EXHAUSTED: Outcome = { status: 503, attempts: 2, flags: Flag.URX };
/** Also what a policy of zero retries gives. */
export const DENIED: Outcome = { status: 503, flags: Flag.URX };
export const UNCLAIMED: Outcome = {
  status: 503,
  headers: {
    [CLAIM]: "false",
    [VETO]: "buckstop",
    [ORIGIN]: 'owner="disk", reason=passed, hops=1, layers=1',
  },
};
/** An unclaimed error that came without the veto, and so was retried in vain. */
export const UNVETOED: Outcome = { ...EXHAUSTED, headers: { ...UNCLAIMED.headers, [VETO]: undefined } };
export const REFUSED: Outcome = {
  ...EXHAUSTED,
  flags: Flag.UF | Flag.URX,
  details: reset("remote_connection_failure|delayed_connect_error:_Connection_refused"),
};
export const NO_HOST: Outcome = { status: 503, flags: Flag.UH, details: "no_healthy_upstream" };
export const OVERFLOW: Outcome = { status: 503, flags: Flag.UO, details: reset("overflow") };
export const RESET: Outcome = {
  ...EXHAUSTED,
  flags: Flag.UC | Flag.URX,
  details: reset("connection_termination"),
};
export const TIMED_OUT: Outcome = {
  status: 504,
  attempts: 2,
  flags: Flag.UT | Flag.URX,
  details: "upstream_per_try_timeout",
};
export const CUT_SHORT: Outcome = {
  status: 200,
  late: { flags: Flag.UPE, details: "upstream_reset_after_response_started{protocol_error}" },
};
export const LEFT: Outcome = {
  late: { attempts: 1, flags: Flag.DC, details: "downstream_remote_disconnect" },
};

export const GRPC: Headers = {
  ":method": "POST",
  ":path": "/shop.Cart/Add",
  "content-type": "application/grpc",
};

/** A trailers-only gRPC response. */
export function grpcStatus(code: number, rest: Outcome = {}): Outcome {
  const headers = { "content-type": "application/grpc", "grpc-status": String(code), ...rest.headers };
  return { ...rest, status: 200, headers };
}

export const POST: Headers = { ":method": "POST" };

export function traceparent(trace: number, span = 1): string {
  return `00-${trace.toString(16).padStart(32, "0")}-${span.toString(16).padStart(16, "0")}-01`;
}

/** Runs a step several times, and returns what each gave. */
export function times<T>(count: number, step: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => step(index));
}

function withDefaults(headers: HeaderInput, defaults: Headers): HeaderList {
  if (!Array.isArray(headers)) return toHeaderList({ ...defaults, ...headers });
  const given = toHeaderList(headers);
  const missing = toHeaderList(defaults).filter(([name]) => !given.some(([other]) => other === name));
  return [...missing, ...given];
}

/** One stream through one role. */
export class Exchange {
  /** The request as the filter passed it on, line by line and by name. */
  readonly lines: HeaderList;
  readonly forwarded: Record<string, string>;
  /** The filter answered by itself, so the exchange is over. */
  readonly absorbed: boolean;
  /** The response as the filter passed it on. */
  headers: Record<string, string> = {};
  trailers: Record<string, string> = {};

  constructor(
    readonly stream: Stream,
    request: HeaderInput,
    authority = "service",
  ) {
    const defaults = { ":method": "GET", ":path": "/", ":authority": authority, ":scheme": "http" };
    const { headers, localReply } = stream.requestHeaders(withDefaults(request, defaults));
    this.lines = headers;
    this.forwarded = toHeaderRecord(headers);
    this.absorbed = localReply !== undefined;
    if (localReply) {
      this.headers = toHeaderRecord(localReply);
      stream.close();
    }
  }

  get verdict() {
    return this.stream.filterState.get("wasm.buckstop.verdict");
  }

  get reason() {
    return this.stream.filterState.get("wasm.buckstop.reason");
  }

  get origin() {
    return this.stream.filterState.get("wasm.buckstop.origin");
  }

  /** The filter told the router not to retry. */
  get denied() {
    return this.forwarded[MAX_RETRIES] === "0";
  }

  get lifted() {
    return LIFT in this.forwarded;
  }

  /** Ends the stream. */
  respond(outcome: Outcome | number, extraHeaders: Headers = {}): this {
    if (this.absorbed) return this;
    const { status, headers, trailers, late, ...info }: Outcome =
      typeof outcome === "number" ? { status: outcome } : outcome;
    if (status !== undefined) {
      const response = { ":status": String(status), ...headers, ...extraHeaders };
      this.headers = toHeaderRecord(this.stream.responseHeaders(response, info, !trailers && !late));
    }
    if (trailers) this.trailers = toHeaderRecord(this.stream.responseTrailers(trailers));
    this.stream.close(late);
    return this;
  }

  /** As `respond`, but the router keeps to one attempt if the filter told it to. */
  route(outcome: Outcome): this {
    return this.respond(this.denied ? { ...outcome, attempts: 1 } : outcome);
  }
}

/** A request in the hands of an app that forwards its trace context and baggage. */
export class Request extends Exchange {
  constructor(
    private readonly sidecar: Sidecar,
    stream: Stream,
    headers: HeaderInput,
  ) {
    super(stream, headers);
  }

  /** Begins a call, to `/` unless the headers say otherwise. A header given as `undefined` is not forwarded. */
  begin(dependency: string, headers: Headers = {}): Exchange {
    const { baggage, traceparent } = this.forwarded;
    return this.sidecar.begin(dependency, { ":path": "/", baggage, traceparent, ...headers });
  }

  call(dependency: string, outcome: Outcome, headers: Headers = {}): Exchange {
    return this.begin(dependency, headers).route(outcome);
  }
}

export interface SidecarOptions extends ProxyOptions {
  /** Streams go to the workers in turn. Default: 3. */
  workers?: number;
  /** Runs the gateway's role, or the relay's, in place of outbound. */
  gateway?: boolean;
  relay?: boolean;
  /** Headers that each request has, unless it is given others. `number` counts from 1. */
  eachRequest?: (number: number) => Headers;
}

export class Sidecar {
  readonly proxy: ProxyHost;
  readonly workers: { inbound: Plugin; outbound: Plugin }[];
  private turn = 0;
  private requests = 0;
  private calls = 0;

  /** The mode is `enforce` and the service is `cart`, unless the config says otherwise. */
  constructor(
    config: object = {},
    private readonly options: SidecarOptions = {},
  ) {
    this.proxy = new ProxyHost({ node: { cluster: "cart" }, ...options });
    this.workers = times(options.workers ?? 3, () => this.load(this.proxy.createVm(), config));
  }

  get metrics() {
    return this.proxy.metrics;
  }

  /** Loads a new config into the running VMs, as an update of the listeners does. */
  reconfigure(config: object): void {
    for (const [index, { inbound, outbound }] of this.workers.entries()) {
      this.workers[index] = this.load(inbound.vm, config);
      inbound.delete();
      outbound.delete();
    }
  }

  /** Starts new VMs of another module on the same proxy. Open streams end on the old ones. */
  swap(module: WebAssembly.Module, config: object): void {
    this.proxy.options.module = module;
    for (const index of this.workers.keys()) this.workers[index] = this.load(this.proxy.createVm(), config);
  }

  receive(headers: HeaderInput = {}, route: Route = {}): Request {
    const lines = withDefaults(headers, this.options.eachRequest?.(++this.requests) ?? {});
    return new Request(this, this.nextWorker().inbound.createStream(route), lines);
  }

  /**
   * Begins a call that carries only the given headers. `dependency` is the Envoy cluster. With no `:path` it gets a
   * query of its own, and so is no repeat of another.
   */
  begin(dependency: string | Route, headers: HeaderInput = {}): Exchange {
    const route = typeof dependency === "string" ? { cluster: dependency } : dependency;
    const lines = withDefaults(headers, { ":path": `/?call=${++this.calls}` });
    return new Exchange(this.nextWorker().outbound.createStream(route), lines, route.cluster);
  }

  call(dependency: string | Route, outcome: Outcome, headers: HeaderInput = {}): Exchange {
    return this.begin(dependency, headers).route(outcome);
  }

  /** A whole request: the app makes these calls in turn, then responds. */
  serve(
    calls: Record<string, Outcome>,
    response: Outcome | number = 503,
    headers: HeaderInput = {},
  ): Request {
    const request = this.receive(headers);
    for (const [dependency, outcome] of Object.entries(calls)) request.call(dependency, outcome);
    return request.respond(response);
  }

  /** A call that takes some time. */
  callFor(milliseconds: number, outcome: Outcome, headers: HeaderInput = {}): Exchange {
    const call = this.begin("db", headers);
    this.proxy.advance(milliseconds);
    return call.route(outcome);
  }

  /** Makes calls one after another, and returns how many of them kept their retries. */
  allowed(count: number, outcome: Outcome, dependency = "db"): number {
    return times(count, () => this.call(dependency, outcome)).filter((call) => !call.denied).length;
  }

  /** One failed call with so many retries that it leaves the bucket of `db`, for its method and path, in debt. */
  overdraw(headers: Headers = {}): this {
    this.call("db", { ...EXHAUSTED, attempts: 50 }, headers);
    return this;
  }

  /** Enough failures in a row for `db` to be down as well. */
  takeDown(headers: Headers = {}): this {
    times(8, () => this.overdraw(headers));
    return this;
  }

  /** Enough good calls for a dependency to count as calm. */
  calmDown(dependency: string): void {
    times(64, () => this.call(dependency, OK));
  }

  /** Healthy traffic, 25 requests a second for each worker, until those that may rest do. */
  fallAsleep(seconds = 11): void {
    const perSecond = 25 * this.workers.length;
    times(seconds * perSecond, (index) => {
      // With an even number of workers, taking turns would give each one role only.
      if (this.workers.length % 2 === 0) this.turn++;
      this.serve({ db: OK }, OK, { traceparent: traceparent(index + 1) });
      this.proxy.advance(1000 / perSecond);
    });
  }

  /** Enough requests that do without a dependency for its edge to be blamed no more. */
  learnOptional(dependency: string, headers: HeaderInput = {}): void {
    times(20, () => this.serve({ [dependency]: EXHAUSTED }, 200, headers));
  }

  /** The retries taken away, by mechanism. */
  removed(mode = "enforce"): Record<string, number> {
    return this.metrics.sumBy("buckstop_retries_removed_total", "mechanism", { mode });
  }

  private load(vm: Plugin["vm"], config: object) {
    const plugin = (role: string) =>
      vm.createPlugin({ mode: "enforce", ...config, role }, `buckstop-${role}`);
    return {
      inbound: plugin("inbound"),
      outbound: plugin(this.options.gateway ? "edge" : this.options.relay ? "relay" : "outbound"),
    };
  }

  private nextWorker() {
    return this.workers[this.turn++ % this.workers.length]!;
  }
}

const ownTrace = (number: number) => ({ traceparent: traceparent(2 ** 40 + number) });

/** The default config, in a mesh where each request has a trace id. */
export function traced(config: object = {}, options: SidecarOptions = {}): Sidecar {
  return new Sidecar(config, { eachRequest: ownTrace, ...options });
}

/** The same, for callers that ask for the veto. */
export function asked(config: object = {}, options: SidecarOptions = {}): Sidecar {
  return traced(config, { eachRequest: (number) => ({ ...ownTrace(number), ...ASKS }), ...options });
}

/** Vetoes go unasked, and the token alone links a call. */
export function withToken(config: object = {}, options: SidecarOptions = {}): Sidecar {
  return new Sidecar({ preset: "ownership", sendToken: true, ...config }, options);
}

/** Links and verdicts must come out alike in both. */
export const SETUPS = [
  { setup: "by default", create: asked },
  { setup: "under ownership, with the token", create: withToken },
];
