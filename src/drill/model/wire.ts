import type { Cancel, Clock } from "../workload/transport.ts";
import type { Upstream } from "./exchange.ts";

/** The mean time for a message to reach the next process and be handled there. Delays are exponential. */
const MEAN_DELAY_MS = 0.15;

/** Puts a connection in front of a peer. The peer's answer never comes before the call returns. */
export type Wire = (peer: Upstream) => Upstream;

export function wires(clock: Clock, random: () => number): Wire {
  return (peer) => (request, respond) => {
    // One delay serves both directions and the hang-up, so that a hang-up cannot overtake its request.
    const delayMs = -MEAN_DELAY_MS * Math.log(1 - random());
    let cancelPeer: Cancel | undefined;
    let waiting = true;
    clock.after(delayMs, () => {
      cancelPeer = peer(request, (result) => {
        clock.after(delayMs, () => {
          if (!waiting) return;
          waiting = false;
          respond(result);
        });
      });
    });
    return () => {
      if (waiting) clock.after(delayMs, () => cancelPeer?.());
      waiting = false;
    };
  };
}
