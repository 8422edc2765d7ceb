import fc from "fast-check";
import { expect, test } from "vitest";
import {
  Flag,
  getHeader,
  type Header,
  type HeaderList,
  type Plugin,
  ProxyHost,
  Status,
  type Stream,
} from "../../../src/host/index.ts";
import { CLAIM, Exchange, EXHAUSTED, MAX_RETRIES, ORIGIN, RETRIED, traceparent, VETO } from "../sidecar.ts";
import { goodConfig, LEDGER_ONLY } from "./configs.ts";
import { anyGarbage, litter } from "./garbage.ts";
import { damaged, headerValue } from "./inputs.ts";
import { property } from "./property.ts";

const ROLES = ["inbound", "outbound", "edge", "relay"];
/** Far more than any callback needs, even if it loses every race for shared data. */
const MAX_HOST_CALLS_PER_STEP = 2000;

/** The headers that the filter may add, change or remove. */
const OURS = new Set([
  ...["baggage", RETRIED, MAX_RETRIES, CLAIM, VETO, ORIGIN, "buckstop-absorbed"],
  ...["buckstop-lift", "buckstop-enforce", "buckstop-caller"],
  ...["x-should-retry", "grpc-retry-pushback-ms"],
]);
const notOurs = (lines: HeaderList) => lines.filter(([name]) => !OURS.has(name));

/** Some of these lines, perhaps repeated, perhaps with a damaged value. */
function someOf(usual: Header[]) {
  const line = fc.constantFrom(...usual);
  const odd = line.chain(([name, value]) => fc.tuple(fc.constant(name), damaged(fc.constant(value))));
  return fc.array(fc.oneof({ weight: 3, arbitrary: line }, odd), { maxLength: 4 });
}

const requestLines = someOf([
  [":method", "GET"],
  [":method", "CONNECT"],
  [":path", "/a/81"],
  [":authority", "[::1]:80"],
  ["content-type", "application/grpc"],
  ["traceparent", traceparent(7)],
  ["x-request-id", "1"],
  ["baggage", "user=ann"],
  ["authorization", "AWS4-HMAC-SHA256 SignedHeaders=baggage, Signature=1"],
  ["amz-sdk-request", "attempt=2; max=3"],
  ["x-envoy-attempt-count", "2"],
  [RETRIED, "1"],
  ["buckstop-lift", "1"],
  ["buckstop-enforce", "1"],
  ["buckstop-caller", "00000000 503 14"],
  ["idempotency-key", "7"],
  ["cookie", "session=1"],
  ["x-forwarded-for", "192.0.2.7"],
  ["grpc-timeout", "99999999H"],
]);

const responseLines = someOf([
  ["grpc-status", "14"],
  ["grpc-status", "999"],
  [CLAIM, "false"],
  [CLAIM, "true"],
  [VETO, "buckstop"],
  [ORIGIN, 'owner="db", reason=passed, hops=99, layers=99, firm'],
  ["x-should-retry", "false"],
  ["grpc-retry-pushback-ms", "-1"],
  ["retry-after", "2"],
  ["retry-after-ms", "1500.5"],
  ["content-length", "12"],
  ["buckstop-absorbed", "true"],
]);

const info = fc.record({
  attempts: fc.constantFrom(2, 1, 0, 2 ** 32 - 1),
  flags: fc.constantFrom(Flag.URX, 0, ...Object.values(Flag), 2 ** 32 - 1),
});

const kind = <const Kind extends string, T>(name: Kind, weight: number, fields: fc.Arbitrary<T>) => ({
  weight,
  arbitrary: fields.map((given) => ({ kind: name, ...given })),
});

/** `stream` counts back from the newest, which may have been deleted already. */
const stream = fc.nat(3);
const plugin = fc.nat(ROLES.length - 1);
const cluster = fc.oneof(fc.constantFrom("db", "db", "PassthroughCluster", undefined), headerValue);
const source = fc.oneof(fc.constantFrom("192.0.2.7:0", "[2001:db8::7]:443", undefined), headerValue);
const status = fc.constantFrom("503", "503", "200", "101", "408", "");

const step = fc.oneof(
  kind("begin", 8, fc.record({ plugin, cluster, source, lines: requestLines })),
  kind("create", 1, fc.record({ plugin })),
  kind("request", 1, fc.record({ stream, lines: requestLines })),
  kind("response", 8, fc.record({ stream, status, lines: responseLines, info, isLast: fc.boolean() })),
  kind("trailers", 2, fc.record({ stream, lines: responseLines })),
  kind("delete", 4, fc.record({ stream, info })),
  kind("busy", 1, fc.record({ plugin })),
  kind("outage", 2, fc.record({ plugin, lines: requestLines, info })),
  kind("reconfigure", 1, fc.record({ plugin, config: goodConfig, keepsOld: fc.boolean() })),
  kind("unload", 1, fc.record({ plugin })),
  kind("clock", 1, fc.record({ milliseconds: fc.integer({ min: -1e6, max: 1e6 }) })),
  kind("garbage", 2, fc.record({ garbage: anyGarbage })),
);
type Step = typeof step extends fc.Arbitrary<infer T> ? T : never;

let refusals = 0;

class Host {
  readonly proxy = new ProxyHost();
  readonly vm = this.proxy.createVm();
  private readonly plugins: Plugin[];
  private readonly streams: Stream[];
  isBusy = false;
  private baggage: Header[] = [];

  constructor(config: object) {
    this.plugins = ROLES.map((role) => this.vm.createPlugin({ ...config, role }));
    this.streams = [this.plugins[0]!.createStream()];
  }

  take(step: Step) {
    const stream = this.streams.at(-1 - ("stream" in step ? step.stream % this.streams.length : 0))!;
    switch (step.kind) {
      case "begin":
        return this.request(this.create(step.plugin, step.cluster, step.source), [
          ...step.lines,
          ...this.baggage,
        ]);
      case "create":
        return this.create(step.plugin);
      case "request":
        return this.request(stream, step.lines);
      case "response": {
        const given: HeaderList = [[":status", step.status], ...step.lines];
        return expect(notOurs(stream.responseHeaders(given, step.info, step.isLast))).toEqual(notOurs(given));
      }
      case "trailers":
        return expect(notOurs(stream.responseTrailers(step.lines))).toEqual(notOurs(step.lines));
      case "delete":
        return stream.close(step.info);
      case "busy":
        return this.keepBusy(step.plugin);
      case "outage":
        return this.failAndRepeat(step);
      case "reconfigure": {
        const old = this.plugins[step.plugin]!;
        this.plugins[step.plugin] = this.vm.createPlugin({ ...step.config, role: ROLES[step.plugin] });
        expect(this.plugins[step.plugin]!.accepted).toBe(true);
        return step.keepsOld || old.delete();
      }
      case "unload":
        return this.plugins[step.plugin]!.delete();
      case "clock":
        return this.proxy.advance(step.milliseconds);
      case "garbage":
        return litter(this.proxy, step.garbage);
    }
  }

  private create(plugin: number, cluster?: string, source?: string) {
    this.streams.push(this.plugins[plugin]!.createStream({ cluster, source }));
    return this.streams.at(-1)!;
  }

  private request(stream: Stream, given: HeaderList) {
    const { headers, stopped, localReply } = stream.requestHeaders(given);
    expect(notOurs(headers)).toEqual(notOurs(given));
    expect(getHeader(headers, MAX_RETRIES) ?? "0").toBe("0");
    if (stopped) expect(localReply, "the answer to a request that is held back").toBeDefined();
    if (stream.plugin === this.plugins[0]) this.baggage = headers.filter(([name]) => name === "baggage");
  }

  /** Enough for a plugin that may rest to do so, with the open streams left as they are. */
  private keepBusy(plugin: number) {
    this.isBusy = true;
    for (const pause of [0, 10_000, 2000]) {
      this.proxy.advance(pause);
      for (let count = 0; count < 41; count++)
        new Exchange(this.plugins[plugin]!.createStream(), {}).respond(200);
    }
    this.isBusy = false;
  }

  /** Enough to empty a bucket, and to have repeats refused: too long a sequence to come about by chance. */
  private failAndRepeat({ plugin, lines, info }: Extract<Step, { kind: "outage" }>) {
    this.isBusy = true;
    for (let count = 0; count < 20; count++) {
      const stream = this.create(plugin, "db");
      this.request(stream, [[":method", "GET"], ["traceparent", traceparent(7)], ...lines, ...this.baggage]);
      if (stream.localReply) refusals++;
      else stream.responseHeaders({ ":status": "503", [CLAIM]: "false" }, info);
      this.proxy.advance(400);
    }
    this.isBusy = false;
  }
}

const failures = fc.record({
  always: fc.subarray(
    [
      ...["get_buffer_bytes", "get_property", "set_property", "get_shared_data", "set_shared_data", "log"],
      ...[
        "get_header_map_pairs",
        "get_log_level",
        "add_header_map_value",
        "replace_header_map_value",
        "remove_header_map_value",
        "local_response",
      ],
      ...["define_metric", "increment_metric", "record_metric", "clock_time_get", "random_get"],
    ],
    { maxLength: 2 },
  ),
  everyNth: fc.oneof(fc.constant(Infinity), fc.integer({ min: 2, max: 30 })),
  status: fc.constantFrom(...Object.values(Status).filter((code) => code !== Status.ok)),
});

const run = fc.record({
  config: fc.oneof(
    fc
      .constantFrom("ownership", "adaptive")
      .map((preset) => ({ mode: "enforce", preset, retryBudget: { percent: 10 } })),
    goodConfig,
  ),
  failures,
  steps: fc.array(step, { maxLength: 50, size: "max" }),
});

property(
  "callbacks in any order, with any host call failing, harm no message and leave the filter working",
  150,
  run,
  ({ config, failures: { always, everyNth, status }, steps }) => {
    const host = new Host(config);
    const { proxy, vm } = host;
    let [calls, callsInStep] = [0, 0];
    proxy.beforeHostCall = ({ name }) => {
      if (!host.isBusy && ++callsInStep > MAX_HOST_CALLS_PER_STEP)
        throw new Error(`Too many host calls, ending in ${name}`);
      return ++calls % everyNth === 0 || always.some((end) => name.endsWith(end)) ? status : undefined;
    };
    for (const step of steps) {
      callsInStep = 0;
      host.take(step);
    }

    proxy.beforeHostCall = undefined;
    const load = (role: string) => vm.createPlugin({ ...LEDGER_ONLY, mode: "enforce", role });
    const [inbound, outbound] = [load("inbound"), load("outbound")];
    const request = new Exchange(inbound.createStream(), {});
    const { baggage } = request.forwarded;
    new Exchange(outbound.createStream({ cluster: "db" }), { baggage }).respond(EXHAUSTED);
    expect(request.respond(503).headers[CLAIM]).toBe("false");
  },
);

test("those runs held refusals", () => expect(refusals).toBeGreaterThan(100));
