import type { Variant } from "../scenario/types.ts";
import { Arrivals, hash, parseIdentity, type Identity } from "./identity.ts";
import { Recorder } from "./recorder.ts";
import type { Clock } from "./transport.ts";

/** What the apps and the load of one run share. */
export class Stage {
  readonly seed: number;
  readonly recorder: Recorder;
  /** The number of the last request that the load sent. */
  latestRoot = 0;
  /** Called whenever the last piece of work ends. */
  onIdle?: () => void;

  readonly #arrivals = new Arrivals();
  #startedAt?: number;
  #received = 0;
  #working = 0;

  constructor(
    variant: Variant,
    readonly clock: Clock,
    readonly maxRequests: number,
  ) {
    this.seed = variant.seed;
    this.recorder = new Recorder(variant);
  }

  begin(): void {
    this.#startedAt = this.clock.now();
  }

  /** Milliseconds since the load began. */
  elapsed(): number {
    return this.#startedAt === undefined ? 0 : this.clock.now() - this.#startedAt;
  }

  get capped(): boolean {
    return this.#received >= this.maxRequests;
  }

  get idle(): boolean {
    return this.#working === 0;
  }

  /** Keeps the run open until the function that it returns is called, once. */
  beginWork(): () => void {
    this.#working++;
    return () => {
      if (--this.#working === 0) this.onIdle?.();
    };
  }

  /** A request without the drill's header, as from a user's own app, counts with the latest one sent. */
  identify(header: string | null | undefined): Identity {
    return parseIdentity(header) ?? { root: this.latestRoot, branch: 0 };
  }

  /** Counts an attempt that has reached an app, and gives it an identity of its own. */
  arrive(service: string, header: string | undefined): Identity {
    const { root, branch } = this.identify(header);
    if (!this.capped) {
      this.#received++;
      this.recorder.received(service, root, this.elapsed());
    }
    return { root, branch: hash(branch, this.#arrivals.next(`${service} ${header}`)) };
  }
}
