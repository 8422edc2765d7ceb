// The ids that a request may have in common with its calls, apart from the token.

import { allocate, scratch } from "../bytes";
import { Headers } from "../host/headers";
import { Header } from "../http/names";
import { readTraceId } from "./trace";

/** A load balancer, a tracer and an old tracer may each have started a trace of their own. */
const MAX_TRACE_IDS = 3;

/** Distinct trace ids, then the request id. */
@unmanaged
export class LinkKeys {
  /** The first trace id, or 0. */
  trace: u64 = 0;
  length: i32 = 0;
  private start: usize = 0;

  static read(request: Headers): LinkKeys {
    const keys = scratch<LinkKeys>();
    for (let header = Header.Traceparent; header <= Header.GrpcTraceBin; header++) {
      if (request.has(header) && keys.length < MAX_TRACE_IDS)
        keys.add(readTraceId(header, request.get(header).trim()));
    }
    keys.trace = keys.at(0);
    keys.add(readRequestId(request));
    return keys;
  }

  /** From the two that a stream keeps. */
  static of(first: u64, last: u64): LinkKeys {
    const keys = scratch<LinkKeys>();
    keys.add(first);
    keys.add(last);
    return keys;
  }

  /** 0 past the end. */
  at(index: i32): u64 {
    return <u32>index < <u32>this.length ? load<u64>(this.start + 8 * index) : 0;
  }

  /** The request id, if there is one. */
  get last(): u64 {
    return this.at(this.length - 1);
  }

  private add(key: u64): void {
    for (let i = 0; i <= this.length; i++) if (key == this.at(i)) return;
    if (this.length == 0) this.start = allocate(8 * (MAX_TRACE_IDS + 1));
    store<u64>(this.start + 8 * this.length++, key);
  }
}

const UUID_LENGTH = 36;
/** Envoy rewrites this character of a UUID to say whether the request is traced. */
const TRACE_MARK = 14;

export function readRequestId(request: Headers): u64 {
  const value = request.get(Header.RequestId);
  if (value.length != UUID_LENGTH) return value.isEmpty ? 0 : value.hash();
  return value.slice(TRACE_MARK + 1).hash(value.slice(0, TRACE_MARK).hash());
}
