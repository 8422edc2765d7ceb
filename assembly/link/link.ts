// What ties a call to the request that it serves, and the token that says so exactly.

import { Builder, Bytes } from "../bytes/bytes";
import { parseHex } from "../bytes/text";
import { LinkKind } from "../policy/link-kind";
import { sidecarId } from "../state/identity";

/** What a request's calls need to know about it. */
export const enum Trait {
  Retried = 1,
  Exempt = 2,
  CallerLeft = 4,
  Closed = 8,
  /** Which side of `enforcePercent` it fell on. */
  Enforced = 16,
  Observed = 32,
}

/** A token has one digit for the traits that are known from the start. The last two move down to fit. */
const LOW_TRAITS = Trait.Retried | Trait.Exempt;
const HIGH_TRAITS = Trait.Enforced | Trait.Observed;

/** In hex: the sidecar (8), the request (16), its page in the ledger (3), and its traits (1). */
const TOKEN_LENGTH = 28;

/** The traits travel along, so that a call that succeeds never has to look its request up. */
export function formatToken(request: u64, page: i32, traits: i32): Bytes {
  const digit = (traits & LOW_TRAITS) | ((traits & HIGH_TRAITS) >> 2);
  return Builder.create().hex(sidecarId, 8).hex(request, 16).hex(page, 3).hex(digit, 1).finish();
}

export class Link {
  kind: LinkKind = LinkKind.None;
  page: i32 = 0;
  /** The request's random id. 0 if several requests were open under `key`, or none. */
  request: u64 = 0;
  key: u64 = 0;
  traits: i32 = 0;

  clear(): void {
    this.kind = LinkKind.None;
    this.page = this.traits = 0;
    this.request = this.key = 0;
  }

  /** False if this sidecar did not issue the token. */
  adoptToken(token: Bytes): bool {
    if (token.length != TOKEN_LENGTH || parseHex(token.slice(0, 8)) != sidecarId) return false;
    this.request = parseHex(token.slice(8, 24));
    if (this.request == 0) return false;
    this.kind = LinkKind.Token;
    this.page = <i32>parseHex(token.slice(24, 27));
    const digit = <i32>parseHex(token.slice(27));
    this.traits = (digit & LOW_TRAITS) | ((digit << 2) & HIGH_TRAITS);
    return true;
  }

  /** Whom the ledger keeps a failure for: the request, or all that share the key. */
  get holder(): u64 {
    return this.request != 0 ? this.request : this.key;
  }

  has(trait: Trait): bool {
    return (this.traits & trait) != 0;
  }
}
