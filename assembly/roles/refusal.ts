// The sidecar's own answer to a retry: the status of the last real failure, and a header that says so.

import { Headers, Reply } from "../host/headers";
import { isGrpc } from "../http/grpc";
import { stopSignalHeader, stopSignalValue, TRUE } from "../http/marks";
import { Header } from "../http/names";
import { Fault } from "../policy/fault";

const UNAVAILABLE = 503;

export function startRefusal(request: Headers): Reply {
  const reply = Reply.create();
  reply.add(request.nameOf(Header.Absorbed), TRUE);
  return reply;
}

export function addStopSignal(reply: Reply, request: Headers): void {
  reply.add(request.nameOf(stopSignalHeader(isGrpc(request))), stopSignalValue(isGrpc(request)));
}

/** A try that was cancelled or cut short has no status that would read as a failure. */
export function statusOfRefusal(fault: Fault): i32 {
  return fault.status >= 400 && fault.status < 600 ? <i32>fault.status : UNAVAILABLE;
}

export function sendRefusal(reply: Reply, fault: Fault): bool {
  return reply.send(
    statusOfRefusal(fault),
    fault.grpcStatus > 0 ? <i32>fault.grpcStatus : -1,
    "buckstop_absorbed",
  );
}
