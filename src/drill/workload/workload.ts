import type { Sample } from "../../metrics/exposition.ts";
import { REASONS, type VariantResult } from "../result.ts";
import type { RunOptions } from "../runner.ts";
import { cutsConnections } from "../scenario/faults.ts";
import { nextHop } from "../scenario/topology.ts";
import type { Fault, Sidecar, Variant } from "../scenario/types.ts";
import { App } from "./app.ts";
import { Faults } from "./faults.ts";
import { sendLoad } from "./load.ts";
import { Stage } from "./stage.ts";
import { type Cancel, type Clock, type Handler, NO_ANSWER } from "./transport.ts";

export const DEFAULT_MAX_REQUESTS = 1_000_000;
/** How long to wait, after the last answer, for work whose callers have left. */
const DRAIN_LIMIT_MS = 60_000;

/** The apps and the load of one run. A runner supplies the clock, and the sidecars between them. */
export class Workload {
  /** Called whenever `isDown` or `isCut` may have a new answer. */
  onConnectivityChange?: () => void;

  readonly #stage: Stage;
  readonly #apps: App[] = [];
  readonly #faults = new Map<string, Faults[]>();
  #durationMs = 0;

  constructor(
    private readonly variant: Variant,
    clock: Clock,
    private readonly options: RunOptions = {},
  ) {
    this.#stage = new Stage(variant, clock, options.maxRequests ?? DEFAULT_MAX_REQUESTS);
    for (const { name, replicas } of variant.services.values()) {
      this.#faults.set(
        name,
        Array.from({ length: replicas }, (_, replica) => new Faults(variant, name, replica)),
      );
    }
  }

  /** The app of one replica. `send` takes its calls to its sidecar. */
  app(service: string, replica: number, send: Handler): Handler {
    const faults = this.#faults.get(service)![replica]!;
    // The work that a pod had begun ends with it.
    const sendUnlessGone: Handler = (request, respond) =>
      this.#isGone(service, replica)
        ? this.#stage.clock.after(0, () => respond(NO_ANSWER))
        : send(request, respond);
    const app = new App(this.variant.services.get(service)!, replica, faults, this.#stage, sendUnlessGone);
    this.#apps.push(app);
    return app.handle;
  }

  /** Whether the app refuses its sidecar's connections now. */
  isDown(service: string, replica: number): boolean {
    return this.#suffers(service, replica, (fault) => fault.kind === "down");
  }

  /** Whether a replica of the caller cannot connect now to `host`, a replica of its next hop to the dependency. */
  isCut(caller: Sidecar, replica: number, dependency: string, host: number): boolean {
    const cannotReach = (fault: Fault): boolean =>
      fault.kind === "cannotReach" && fault.dependency === dependency;
    return (
      this.#suffers(caller.name, replica, cannotReach) ||
      this.#isGone(nextHop(this.variant, dependency, caller).name, host)
    );
  }

  #isGone(service: string, replica: number): boolean {
    return this.#suffers(service, replica, (fault) => fault.kind === "gone");
  }

  #suffers(service: string, replica: number, test: (fault: Fault) => boolean): boolean {
    return (
      this.#faults.get(service)?.[replica]?.some(test, this.#stage.latestRoot, this.#stage.elapsed()) ?? false
    );
  }

  /** Sends the load to `entry`. The run has finished when all the work that it caused is over. */
  start(entry: Handler, onFinished: () => void): void {
    const stage = this.#stage;
    const marks = this.variant.faults
      .filter(cutsConnections)
      .flatMap(({ window }) => [window.from ?? [], window.until ?? []].flat());
    const countMarks = new Set(marks.flatMap((mark) => ("requests" in mark ? [mark.requests] : [])));
    const notify = (): void => this.onConnectivityChange?.();

    stage.begin();
    // A real timer may fire up to a millisecond early.
    const timers = marks.flatMap((mark) => ("ms" in mark ? [stage.clock.after(mark.ms + 1, notify)] : []));
    const jobs = this.#apps.map((app) => app.startJobs());
    const cancelAll = (cancels: Cancel[]): void => cancels.forEach((cancel) => cancel());
    const finish = (): void => {
      stage.onIdle = undefined;
      cancelAll(timers);
      this.#durationMs = stage.elapsed();
      onFinished();
    };

    sendLoad(this.variant.load, stage, entry, {
      onSend: (share) => {
        if (countMarks.has(stage.latestRoot)) notify();
        this.options.onProgress?.(share);
      },
      onDone: () => {
        cancelAll(jobs);
        if (stage.idle) return finish();
        timers.push(stage.clock.after(DRAIN_LIMIT_MS, finish));
        stage.onIdle = finish;
      },
    });
  }

  /** Notes the reason that an inbound filter gave for a request with this `drill-request` header. */
  recordVerdict(service: string, identity: string | null | undefined, reason: string): void {
    const known = REASONS.find((candidate) => candidate === reason);
    if (known) this.#stage.recorder.verdict(service, this.#stage.identify(identity).root, known);
  }

  /** Notes a request to an app that is not one of the workload's, which count their own. */
  recordReceived(service: string, identity: string | null | undefined): void {
    this.#stage.recorder.received(service, this.#stage.identify(identity).root);
  }

  result(metrics: Sample[]): VariantResult {
    const { capped, maxRequests, recorder } = this.#stage;
    return {
      name: this.variant.name,
      durationMs: Math.round(this.#durationMs),
      ...(capped && { cappedAt: maxRequests }),
      ...recorder.summarize(this.#durationMs),
      metrics,
    };
  }
}
