// Writes a verdict on a failed response, for the caller's router and sidecar to read.

import { Headers, Section } from "../host/headers";
import * as marks from "../http/marks";
import { Header } from "../http/names";
import { Origin } from "../http/origin";
import { hasRoom } from "../http/room";
import { Reason } from "../policy/verdict";

/** In `observe` the verdict travels in the origin alone. */
export function sendVerdict(response: Headers, origin: Origin, vetoes: bool, isEnforcing: bool): void {
  const text = origin.toBytes();
  if (!hasRoom(response, text.length + marks.CLAIM_AND_VETO_BYTES)) {
    marks.removeMarks(response);
    return;
  }
  response.set(Header.Origin, text);
  if (!isEnforcing) return;
  response.set(Header.Claim, origin.reason == Reason.Passed ? marks.FALSE : marks.TRUE);
  // By the time trailers come, the caller's router has decided.
  if (vetoes && response.section == Section.ResponseHeaders) marks.addVeto(response);
  else marks.removeVeto(response);
}
