import { Bytes, Char, parseCount } from "../bytes";
import { Headers } from "../host/headers";
import { Header } from "./names";

/** Not gRPC-Web, which has its status in the body. */
export function isGrpc(message: Headers): bool {
  return message.get(Header.ContentType).before(Char.Plus).is("application/grpc");
}

/** The units of `grpc-timeout`, from nanoseconds up. */
const UNITS = "numSMH";
const MICROSECONDS: StaticArray<f64> = [0.001, 1, 1e3, 1e6, 60e6, 3600e6];

/** How many microseconds a gRPC client says that it will wait, or 0. */
export function deadlineOf(request: Headers): f32 {
  const text = request.get(Header.GrpcTimeout);
  const unit = Bytes.of(UNITS).find(text.at(text.length - 1));
  const count = max(parseCount(text.slice(0, text.length - 1)), 0);
  return unit < UNITS.length ? <f32>(count * MICROSECONDS[unit]) : 0;
}
