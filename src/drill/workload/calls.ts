import type { Call, Service } from "../scenario/types.ts";
import {
  CALLER_HEADER,
  chance,
  formatIdentity,
  hash,
  IDENTITY_HEADER,
  newTraceId,
  Purpose,
  ROUTE_HEADER,
  traceIdOf,
  traceparent,
  TRAIL_HEADER,
  type Identity,
} from "./identity.ts";
import type { Stage } from "./stage.ts";
import type { Cancel, Handler, Headers } from "./transport.ts";
import { keepTrying } from "./tries.ts";
import { within } from "./window.ts";

/** What calls are made for: a request, or a turn of a background job. */
export interface Cause {
  identity: Identity;
  headers: Headers;
  /** The ids of the endpoints on the way here, this one included. */
  trail: string[];
}

type Done = (ok: boolean) => void;

/** The half of an app that makes calls. */
export class Caller {
  readonly #name: string;

  constructor(
    private readonly service: Service,
    replica: number,
    private readonly stage: Stage,
    private readonly send: Handler,
  ) {
    this.#name = `${service.name}/${replica}`;
  }

  /** Runs the steps in turn, until one has a required call that fails. */
  run(steps: Call[][], cause: Cause, done: Done): Cancel {
    const cancels: Cancel[] = [];
    const cancelAll = (): void => cancels.forEach((cancel) => cancel());
    const runFrom = (index: number): void => {
      const step = steps[index];
      if (!step) return done(true);
      const calls = step.filter((call) => this.#isMade(call, cause));
      // One more than the calls, so that an answer that comes at once does not end the step early.
      let waiting = 1;
      let failed = false;
      let started = false;
      const settle = (ok: boolean): void => {
        failed ||= !ok;
        if (--waiting > 0 && !(failed && started && step[0]!.failFast)) return;
        if (!failed) return runFrom(index + 1);
        cancelAll();
        done(false);
      };
      for (const call of calls) {
        if (call.detached) {
          this.#call(call, cause, this.stage.beginWork());
        } else {
          waiting++;
          cancels.push(this.#call(call, cause, (ok) => settle(ok || this.#isOptional(call, cause))));
        }
      }
      started = true;
      settle(true);
    };
    runFrom(0);
    return cancelAll;
  }

  /** A retry makes the same calls as the first attempt. Skipping an endpoint on the trail ends every cycle. */
  #isMade(call: Call, { identity, trail }: Cause): boolean {
    if (this.stage.capped || trail.includes(String(call.to.id))) return false;
    return chance(call.share, Purpose.share, this.stage.seed, identity.root, call.id);
  }

  #isOptional({ optional }: Call, { identity }: Cause): boolean {
    return optional !== undefined && within(optional, identity.root, this.stage.elapsed());
  }

  #call(call: Call, cause: Cause, done: Done): Cancel {
    const { root, branch } = cause.identity;
    const errand = {
      to: call.to,
      // A request that is tried again asks for the same things again. Each turn of a job asks for new ones.
      key: `${cause.trail.length > 0 ? root : branch}-${call.id}`,
      policy: call.app,
      seed: hash(this.stage.seed, root, branch, call.id),
      headers: (attempt: number) => this.#headers(call, cause, attempt),
    };
    return keepTrying(errand, this.send, this.stage.clock, done);
  }

  #headers(
    call: Call,
    { identity: { root, branch }, headers: received, trail }: Cause,
    attempt: number,
  ): Headers {
    const headers: Headers = {};
    headers[IDENTITY_HEADER] = formatIdentity({ root, branch: hash(branch, call.id) });
    headers[CALLER_HEADER] = this.#name;
    if (trail.length > 0) headers[TRAIL_HEADER] = trail.join(".");
    if (call.route > 0) headers[ROUTE_HEADER] = String(call.route);
    for (const kind of this.service.forwards) {
      if (kind === "trace") {
        // As a tracer does: a new span for every try, and a new trace if none came in.
        const traceId = traceIdOf(received) ?? newTraceId(this.stage.seed, root, branch);
        headers.traceparent = traceparent(traceId, root, branch, call.id, attempt);
      } else {
        const name = kind === "baggage" ? "baggage" : "x-request-id";
        if (received[name] !== undefined) headers[name] = received[name];
      }
    }
    return headers;
  }
}
