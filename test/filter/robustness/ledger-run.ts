/** Plays a list of steps on three workers and on the model, and compares each verdict. */
import { expect } from "vitest";
import { type HostCall, Status, type Vm } from "../../../src/host/index.ts";
import * as play from "../sidecar.ts";
import { LEDGER_ONLY } from "./configs.ts";
import { type Garbage, litter } from "./garbage.ts";
import { type Call, ModelRequest, type Reason } from "./ledger-model.ts";

export const WORKERS = 3;
/** The most that one step may write to one key: 16 tries each, to name up to four edges of a request. */
const MAX_WRITES = 4 * 16;

export const ENDINGS = {
  success: { outcome: play.OK, reason: undefined },
  exhausted: { outcome: play.EXHAUSTED, reason: "passed" },
  unclaimed: { outcome: play.UNCLAIMED, reason: "passed" },
  unretried: { outcome: play.UNRETRIED, reason: "unretried" },
  cancelled: { outcome: play.LEFT, reason: "unretried" },
  unreached: { outcome: play.NO_HOST, reason: "unreached" },
} satisfies Record<string, { outcome: play.Outcome; reason: Reason | undefined }>;

/** `request` and `call` count back from the newest. */
export type Action =
  | { kind: "open"; worker: number; trace: number; isRetry: boolean; hasId: boolean }
  | { kind: "begin"; worker: number; request: number; dependency: string; path: string }
  | { kind: "end"; call: number; ending: keyof typeof ENDINGS }
  | { kind: "close"; request: number; callerLeft: boolean }
  | { kind: "crowd"; trace: number }
  | { kind: "clock"; milliseconds: number }
  | { kind: "garbage"; garbage: Garbage }
  | { kind: "trap"; worker: number };

export interface Step {
  action: Action;
  /** The next step runs in the middle of this one, before this many uses of shared data have ended. */
  overtakenAt: number | undefined;
  /** How many of its writes lose a race. */
  conflicts: number;
}

interface Request {
  exchange: play.Exchange;
  model: ModelRequest;
  isOpen: boolean;
}

/** A step that is ready to run. */
interface Move {
  vm?: Vm;
  request?: Request;
  run(): void;
}

export function newSidecar() {
  return new play.Sidecar(LEDGER_ONLY, { workers: WORKERS });
}

/** Trace ids that share one key of shared data in any sidecar from `newSidecar`. */
export function findCollision(count: number) {
  const sidecar = newSidecar();
  const tracesByKey = new Map<string, number[]>();
  let written = "";
  sidecar.proxy.beforeHostCall = ({ name, key }) =>
    void (name === "proxy_set_shared_data" && (written = key!));
  for (let trace = 1; ; trace++) {
    sidecar.receive({ traceparent: play.traceparent(trace) });
    const traces = [...(tracesByKey.get(written) ?? []), trace];
    if (traces.length === count) return { key: written, traces };
    tracesByKey.set(written, traces);
  }
}

const fromNewest = <T>(list: T[], index: number) => list.at(-1 - (index % list.length));

export class LedgerRun {
  readonly sidecar = newSidecar();
  readonly verdicts = { exact: 0, unclaims: 0, races: 0 };
  private readonly requests: Request[] = [];
  private calls: (Call & { exchange: play.Exchange; request: Request })[] = [];
  private readonly crowd: play.Exchange[] = [];
  private readonly trapped = new Set<Vm>();
  private hasFaults = false;

  constructor(private readonly steps: Step[]) {}

  play() {
    for (let step; (step = this.steps.shift());) this.take(step);
    this.sidecar.proxy.beforeHostCall = undefined;
    while (this.calls.length > 0) this.run(this.prepare({ kind: "end", call: 0, ending: "success" }));
    for (const request of this.requests.filter(({ isOpen }) => isOpen)) this.close(request, false);
    for (const exchange of this.crowd.filter((one) => this.isAlive(one))) exchange.respond(200);
  }

  private take({ action, overtakenAt, conflicts }: Step) {
    const move = this.prepare(action);
    const writes = new Map<string | undefined, number>();
    let uses = 0;
    this.sidecar.proxy.beforeHostCall = ({ name, key }: HostCall) => {
      if (!move?.vm || !name.endsWith("_shared_data")) return;
      if (uses++ === overtakenAt) this.overtake(move);
      if (name !== "proxy_set_shared_data") return;
      writes.set(key, (writes.get(key) ?? 0) + 1);
      if (writes.get(key)! > MAX_WRITES) throw new Error(`More than ${MAX_WRITES} writes to ${key}`);
      return conflicts-- > 0 ? Status.casMismatch : undefined;
    };
    if (conflicts >= 15) this.hasFaults = true;
    this.run(move);
  }

  private overtake(slow: Move) {
    const quick = this.steps[0] && this.prepare(this.steps[0].action);
    if (!quick?.vm || quick.vm === slow.vm) return;
    this.steps.shift();
    this.verdicts.races++;
    if (quick.request && quick.request === slow.request) quick.request.model.isCertain = false;
    this.run(quick);
  }

  private run(move: Move | undefined) {
    const noRoom = () => this.sidecar.metrics.sum("buckstop_ledger_full_total");
    const before = noRoom();
    this.sidecar.proxy.advance(1);
    move?.run();
    if (move?.request && noRoom() > before) move.request.model.isCertain = false;
  }

  private prepare(action: Action): Move | undefined {
    const { proxy, workers } = this.sidecar;
    const fault = (cause: () => void): Move => ({ run: () => ((this.hasFaults = true), cause()) });
    switch (action.kind) {
      case "open":
        return { vm: workers[action.worker]!.inbound.vm, run: () => this.open(action) };
      case "begin": {
        // Also a request that has closed: its calls must not count against another.
        const request = fromNewest(this.requests, action.request);
        const vm = workers[action.worker]!.inbound.vm;
        return request && { vm, request, run: () => this.begin(request, action) };
      }
      case "end": {
        const call = fromNewest(this.calls, action.call);
        if (!call) return undefined;
        const { outcome, reason } = ENDINGS[action.ending];
        const run = () => {
          this.calls = this.calls.filter((other) => other !== call);
          call.request.model.endCall(call, proxy.now(), reason, action.ending === "cancelled");
          call.exchange.respond(outcome);
        };
        return { vm: call.exchange.stream.plugin.vm, request: call.request, run };
      }
      case "close": {
        const open = this.requests.filter(({ isOpen }) => isOpen);
        const request = fromNewest(open, action.request);
        const vm = request?.exchange.stream.plugin.vm;
        return request && { vm, request, run: () => this.close(request, action.callerLeft) };
      }
      case "crowd": {
        const open = () => this.sidecar.receive({ traceparent: play.traceparent(action.trace) });
        return { run: () => this.crowd.push(...play.times(15, open)) };
      }
      case "clock":
        return fault(() => proxy.advance(action.milliseconds));
      case "garbage":
        return fault(() => litter(proxy, action.garbage));
      case "trap":
        return fault(() => this.replaceWorker(action.worker));
    }
  }

  private open({ worker, trace, isRetry, hasId }: Extract<Action, { kind: "open" }>) {
    const exchange = new play.Exchange(this.sidecar.workers[worker]!.inbound.createStream(), {
      traceparent: play.traceparent(trace),
      "x-request-id": hasId ? `request-${trace}` : undefined,
      [play.RETRIED]: isRetry ? "1" : undefined,
    });
    this.requests.push({ exchange, model: new ModelRequest(), isOpen: true });
  }

  private begin(request: Request, { worker, dependency, path }: Extract<Action, { kind: "begin" }>) {
    const { baggage, traceparent } = request.exchange.forwarded;
    const stream = this.sidecar.workers[worker]!.outbound.createStream({ cluster: dependency });
    const began = this.sidecar.proxy.now();
    // Where a fault may have voided the token, the trace id would take over, and that link is not exact.
    const trace = this.hasFaults ? {} : { traceparent };
    const exchange = new play.Exchange(stream, {
      ":authority": dependency,
      ":path": path,
      baggage,
      ...trace,
    });
    this.calls.push({ exchange, request, dependency, path, began });
  }

  private close(request: Request, callerLeft: boolean) {
    const { exchange, model } = request;
    request.isOpen = false;
    exchange.respond(callerLeft ? play.LEFT : 503);
    if (callerLeft) return;
    const unclaims = exchange.headers[play.CLAIM] === "false";
    if (unclaims) expect(model.mayUnclaim, "an unclaim with no settled call of its own").toBe(true);
    if (unclaims) this.verdicts.unclaims++;
    if (this.hasFaults || !model.isCertain) return;
    expect(exchange.reason).toBe(model.reason);
    this.verdicts.exact++;
  }

  /** After a trap, the VM's streams get no further callback. */
  private replaceWorker(worker: number) {
    const { workers, proxy } = this.sidecar;
    this.trapped.add(workers[worker]!.inbound.vm);
    const vm = proxy.createVm();
    const load = (role: string) => vm.createPlugin({ ...LEDGER_ONLY, mode: "enforce", role });
    workers[worker] = { inbound: load("inbound"), outbound: load("outbound") };
    this.calls = this.calls.filter(({ exchange }) => this.isAlive(exchange));
    for (const request of this.requests) request.isOpen &&= this.isAlive(request.exchange);
  }

  private isAlive({ stream }: play.Exchange) {
    return !this.trapped.has(stream.plugin.vm);
  }
}
