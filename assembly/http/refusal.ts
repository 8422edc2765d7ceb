// The sidecar's own answer to a retry: no body, the status of the last real failure, and a header that says so.

import { Builder, Bytes, scratch } from "../bytes";
import { Headers, sendReply } from "../host/headers";
import { Fault } from "../policy/fault";
import { isGrpc } from "./grpc";
import { stopSignalHeader, stopSignalValue, TRUE } from "./marks";
import { Header } from "./names";

const UNAVAILABLE = 503;

@unmanaged
export class Refusal {
  status: i32 = 0;
  private grpcStatus: i32 = 0;
  private request: Headers = changetype<Headers>(0);
  /** Its headers, as the host takes them: two sizes for each line, and each name and value with a NUL behind it. */
  private sizes: Builder = changetype<Builder>(0);
  private text: Builder = changetype<Builder>(0);

  static of(request: Headers, fault: Fault): Refusal {
    const refusal = scratch<Refusal>();
    // A try that was cancelled or cut short has no status that would read as a failure.
    refusal.status = fault.status >= 400 && fault.status < 600 ? <i32>fault.status : UNAVAILABLE;
    refusal.grpcStatus = fault.grpcStatus > 0 ? <i32>fault.grpcStatus : -1;
    refusal.request = request;
    refusal.sizes = Builder.create();
    refusal.text = Builder.create();
    refusal.add(Header.Absorbed, TRUE);
    return refusal;
  }

  add(header: Header, value: Bytes): void {
    const name = this.request.nameOf(header);
    this.sizes.littleEndian(name.length).littleEndian(value.length);
    this.text.bytes(name).byte(0).bytes(value).byte(0);
  }

  addStopSignal(): void {
    this.add(stopSignalHeader(isGrpc(this.request)), stopSignalValue(isGrpc(this.request)));
  }

  /** False if the host would not send it. */
  send(): bool {
    const pairs = Builder.create().littleEndian(this.sizes.length / 8);
    pairs.bytes(this.sizes.finish()).bytes(this.text.finish());
    return sendReply(this.status, this.grpcStatus, Bytes.of("buckstop_absorbed"), pairs.finish());
  }
}
