// `buckstop-origin`, an RFC 8941 dictionary: owner="db", reason=passed, hops=2, layers=1, firm

import { Builder, Bytes, Char, isName, memberOfList, parseCount, scratch, valueInList } from "../bytes";
import { Reason, REASON_NAMES } from "../policy/verdict";

const MAX_COUNT = 99;

@unmanaged
export class Origin {
  /** The service where the error began. */
  owner: Bytes = Bytes.empty();
  /** The verdict of the service that sent the header. */
  reason: Reason = Reason.Own;
  /** The calls between that service and the owner. */
  hops: i32 = 0;
  /** How many of those calls were retried. */
  layers: i32 = 0;
  /** The owner seems overloaded, so no caller may lift the veto. */
  isFirm: bool = false;

  static of(owner: Bytes, reason: Reason, hops: i32, layers: i32): Origin {
    const origin = scratch<Origin>();
    origin.owner = owner;
    origin.reason = reason;
    origin.hops = max(0, min(hops, MAX_COUNT));
    origin.layers = max(0, min(layers, origin.hops));
    return origin;
  }

  /** Null unless it names an owner. A reason that this version does not know is a claim. */
  static parse(header: Bytes): Origin | null {
    const quoted = valueInList(header, Char.Comma, "owner");
    const owner = quoted.after(Char.Quote).before(Char.Quote);
    if (!isName(owner) || quoted.length != owner.length + 2) return null;

    const reasonName = valueInList(header, Char.Comma, "reason");
    let reason = Reason.Own;
    for (let known = 0; known < REASON_NAMES.length; known++)
      if (reasonName.is(REASON_NAMES[known])) reason = known;
    const hops = parseCount(valueInList(header, Char.Comma, "hops"));
    const origin = Origin.of(owner, reason, hops, parseCount(valueInList(header, Char.Comma, "layers")));
    const firm = memberOfList(header, Char.Comma, "firm");
    origin.isFirm = !firm.isEmpty && !firm.contains("?0");
    return origin;
  }

  /** As the caller of the service that sent this would send it on. */
  oneHopUp(reason: Reason, wasRetried: bool): Origin {
    const origin = Origin.of(this.owner, reason, this.hops + 1, this.layers + (wasRetried ? 1 : 0));
    origin.isFirm = this.isFirm;
    return origin;
  }

  toBytes(): Bytes {
    const text = Builder.create().text('owner="').bytes(this.owner);
    text.text('", reason=').text(REASON_NAMES[this.reason]);
    text.text(", hops=").decimal(this.hops).text(", layers=").decimal(this.layers);
    return (this.isFirm ? text.text(", firm") : text).finish();
  }
}
