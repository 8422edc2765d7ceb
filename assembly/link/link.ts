// What ties a call to the request that it serves, and the token that says so exactly.

import { Builder, Bytes, parseHex } from "../bytes";
import { sidecarId } from "../state/identity";

/** What ties a call to the request that it serves, from the surest to none. */
export const enum LinkKind {
  Token,
  Trace,
  Time,
  None,
}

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

/** In hex: the sidecar (8), the request (16), its page in the ledger (3), and its traits (2). */
const TOKEN_LENGTH = 29;

/** The traits travel along, so that a call that succeeds never has to look its request up. */
export function formatToken(request: u64, page: i32, traits: i32): Bytes {
  return Builder.create().hex(sidecarId, 8).hex(request, 16).hex(page, 3).hex(traits, 2).finish();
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
    this.traits = <i32>parseHex(token.slice(27));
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
