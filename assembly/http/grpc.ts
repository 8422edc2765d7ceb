import { Char } from "../bytes/text";
import { Headers } from "../host/headers";
import { Header } from "./names";

/** Not gRPC-Web, which has its status in the body. */
export function isGrpc(message: Headers): bool {
  return (
    message.has(Header.ContentType) &&
    message.get(Header.ContentType).before(Char.Plus).is("application/grpc")
  );
}
