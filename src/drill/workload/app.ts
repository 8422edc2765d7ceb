import type { Endpoint, Job, Service } from "../scenario/types.ts";
import { Caller, type Cause } from "./calls.ts";
import type { Faults } from "./faults.ts";
import { CALLER_HEADER, hash, IDENTITY_HEADER, Purpose, TRAIL_HEADER } from "./identity.ts";
import { responseWith, withRetryAfter } from "./messages.ts";
import { WorkerPool } from "./pool.ts";
import type { Stage } from "./stage.ts";
import type { Cancel, Handler, Response } from "./transport.ts";

const NOTHING_TO_CANCEL: Cancel = () => {};

/** One replica of a service. It answers 503 when a required call fails, and knows nothing of buckstop. */
export class App {
  readonly #caller: Caller;
  readonly #pool: WorkerPool;
  readonly #endpoints: Map<string, Endpoint>;

  constructor(
    private readonly service: Service,
    private readonly replica: number,
    private readonly faults: Faults,
    private readonly stage: Stage,
    send: Handler,
  ) {
    this.#caller = new Caller(service, replica, stage, send);
    this.#pool = new WorkerPool(service.workers, service.queue);
    this.#endpoints = new Map(
      service.endpoints.map((endpoint) => [`${endpoint.method} ${endpoint.path}`, endpoint]),
    );
  }

  readonly handle: Handler = ({ method, path, headers }, respond) => {
    const answer = (status: number): void => respond(responseWith(status, this.service.protocol));
    const identity = this.stage.arrive(this.service.name, headers[IDENTITY_HEADER]);
    const endpoint = this.#endpoints.get(`${method} ${path.split("?", 1)[0]}`);
    if (!endpoint || this.stage.capped) {
      answer(endpoint ? 503 : 404);
      return NOTHING_TO_CANCEL;
    }
    if (this.#pool.full) return this.#refuse(respond);
    const trail = [...(headers[TRAIL_HEADER]?.split(".") ?? []), String(endpoint.id)];
    return this.#serve(endpoint, { identity, headers, trail }, answer);
  };

  /** A refusal that costs work takes the next free worker, so that refusing can crowd out serving. */
  #refuse(respond: (response: Response) => void): Cancel {
    const { status, costMs, retryAfterMs } = this.service.refusal;
    const refusal = withRetryAfter(responseWith(status, this.service.protocol), retryAfterMs);
    if (costMs === 0) {
      respond(refusal);
      return NOTHING_TO_CANCEL;
    }
    let callerLeft = false;
    const work = (): void => {
      this.stage.clock.after(costMs, () => {
        if (!callerLeft) respond(refusal);
        this.#pool.release();
      });
    };
    this.#pool.submitUrgent(work);
    return () => {
      callerLeft = true;
      this.#pool.withdraw(work);
    };
  }

  /** A worker is held from the start of the app's own work until its last call is answered. */
  #serve(endpoint: Endpoint, cause: Cause, answer: (status: number) => void): Cancel {
    const endWork = this.stage.beginWork();
    const cancels: Cancel[] = [];
    let state: "working" | "hanging" | "over" = "working";
    let callerLeft = false;

    const end = (): void => {
      state = "over";
      this.#pool.release();
      endWork();
    };
    const conclude = (outcome: number | "hang"): void => {
      if (callerLeft) return end();
      if (outcome === "hang") {
        state = "hanging";
        return;
      }
      state = "over";
      answer(outcome);
      end();
    };
    const work = (): void => {
      const caller = cause.headers[CALLER_HEADER];
      const { latencyMs, failure } = this.faults.fateOf(
        endpoint,
        cause.identity,
        caller,
        this.stage.elapsed(),
      );
      const makeCalls = (): void => {
        if (failure && !failure.afterCalls) return conclude(failure.as);
        cancels.push(
          this.#caller.run(endpoint.steps, cause, (ok) => conclude(ok ? (failure?.as ?? 200) : 503)),
        );
      };
      if (latencyMs > 0) cancels.push(this.stage.clock.after(latencyMs, makeCalls));
      else makeCalls();
    };
    this.#pool.submit(work);

    return () => {
      if (state === "over" || callerLeft) return;
      callerLeft = true;
      if (state === "working" && !this.service.cancels) return;
      if (this.#pool.withdraw(work)) return endWork();
      for (const cancel of cancels) cancel();
      end();
    };
  }

  /** Runs the background jobs until cancelled. A turn that has begun runs to its end. */
  startJobs(): Cancel {
    const cancels = this.service.jobs.map((job, index) => this.#startJob(job, index));
    return () => cancels.forEach((cancel) => cancel());
  }

  #startJob(job: Job, index: number): Cancel {
    let cancel: Cancel;
    const runTurn = (turn: number): void => {
      // By the timetable, because real timers run late and the lateness would add up.
      const waitMs = Math.max(0, (turn + 1) * job.everyMs - this.stage.elapsed());
      cancel = this.stage.clock.after(waitMs, () => runTurn(turn + 1));
      const identity = { root: this.stage.latestRoot, branch: hash(Purpose.job, this.replica, index, turn) };
      this.#caller.run(job.steps, { identity, headers: {}, trail: [] }, this.stage.beginWork());
    };
    runTurn(0);
    return () => cancel();
  }
}
