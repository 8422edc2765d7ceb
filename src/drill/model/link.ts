import { NOTHING_TO_CANCEL, type Upstream } from "./exchange.ts";

/** A connection that a fault can cut. While it is cut it refuses requests, and cutting it ends those under way. */
export class CuttableLink {
  private readonly resets = new Set<() => void>();

  constructor(
    private readonly peer: Upstream,
    private readonly isCut: () => boolean,
  ) {}

  readonly send: Upstream = (request, respond) => {
    if (this.isCut()) {
      respond("connect-failure");
      return NOTHING_TO_CANCEL;
    }
    const reset = (): void => {
      cancel();
      respond("terminated");
    };
    this.resets.add(reset);
    const cancelPeer = this.peer(request, (result) => {
      this.resets.delete(reset);
      respond(result);
    });
    const cancel = (): void => {
      if (this.resets.delete(reset)) cancelPeer();
    };
    return cancel;
  };

  /** To be called whenever `isCut` may have a new answer. */
  update(): void {
    if (this.isCut()) for (const reset of this.resets) reset();
  }
}
