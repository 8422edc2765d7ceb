import { Bytes } from "../bytes/bytes";
import { Char, parseCount } from "../bytes/text";
import { Headers } from "../host/headers";
import { Header } from "./names";

/** Not gRPC-Web, which has its status in the body. */
export function isGrpc(message: Headers): bool {
  return (
    message.has(Header.ContentType) &&
    message.get(Header.ContentType).before(Char.Plus).is("application/grpc")
  );
}

/** The units of `grpc-timeout`, from nanoseconds up. */
const UNITS = "numSMH";
const MICROSECONDS: StaticArray<f64> = [0.001, 1, 1e3, 1e6, 60e6, 3600e6];

/** How many microseconds a gRPC client says that it will wait, or 0. */
export function deadlineOf(request: Headers): f32 {
  const text = request.get(Header.GrpcTimeout);
  const unit = Bytes.of(UNITS).find(text.at(text.length - 1));
  return unit < UNITS.length
    ? <f32>(max(parseCount(text.slice(0, text.length - 1)), 0) * MICROSECONDS[unit])
    : 0;
}
