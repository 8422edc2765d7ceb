// The ids that a request may have in common with its calls, apart from the token.

import { scratch } from "../bytes/arena";
import { Bytes } from "../bytes/bytes";
import { Headers } from "../host/headers";
import { Header } from "../http/names";
import { readGrpcTraceBin, readSkyWalking } from "./trace/encoded";
import { TraceId } from "./trace/id";
import { readB3, readDatadog, readGoogleCloud, readJaeger, readW3c, readXRay } from "./trace/text";

/** A load balancer, a tracer and an old tracer may each have started a trace of their own. */
const MAX_TRACE_IDS = 3;

/** Distinct trace ids, then the request id. */
@unmanaged
export class LinkKeys {
  private first: u64 = 0;
  private second: u64 = 0;
  private third: u64 = 0;
  private fourth: u64 = 0;
  length: i32 = 0;
  /** The first trace id, or 0. */
  trace: u64 = 0;

  static read(request: Headers): LinkKeys {
    const keys = scratch<LinkKeys>();
    for (let header = Header.Traceparent; header <= Header.GrpcTraceBin; header++) {
      if (request.has(header) && keys.length < MAX_TRACE_IDS)
        keys.add(readTraceId(header, request.get(header).trim()));
    }
    keys.trace = keys.first;
    keys.add(readRequestId(request.get(Header.RequestId)));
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
    if (index == 0) return this.first;
    if (index == 1) return this.second;
    if (index == 2) return this.third;
    return index == 3 ? this.fourth : 0;
  }

  /** The request id, if there is one. */
  get last(): u64 {
    return this.at(this.length - 1);
  }

  private add(key: u64): void {
    if (key == 0 || key == this.first || key == this.second || key == this.third) return;
    if (this.length == 0) this.first = key;
    else if (this.length == 1) this.second = key;
    else if (this.length == 2) this.third = key;
    else this.fourth = key;
    this.length++;
  }
}

function readTraceId(header: Header, value: Bytes): TraceId {
  switch (header) {
    case Header.Traceparent:
      return readW3c(value);
    case Header.B3:
    case Header.B3TraceId:
      return readB3(value);
    case Header.Jaeger:
      return readJaeger(value);
    case Header.XRay:
      return readXRay(value);
    case Header.Datadog:
      return readDatadog(value);
    case Header.GoogleCloud:
      return readGoogleCloud(value);
    case Header.SkyWalking:
      return readSkyWalking(value);
    default:
      return readGrpcTraceBin(value);
  }
}

const UUID_LENGTH = 36;
/** Envoy rewrites this character of a UUID to say whether the request is traced. */
const TRACE_MARK = 14;

export function readRequestId(value: Bytes): u64 {
  if (value.length != UUID_LENGTH) return value.isEmpty ? 0 : value.hash();
  return value.slice(TRACE_MARK + 1).hash(value.slice(0, TRACE_MARK).hash());
}
