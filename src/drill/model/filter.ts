import {
  Flag,
  getHeader,
  type Header,
  type HeaderList,
  type Stream,
  withoutHeader,
} from "../../host/index.ts";
import { isGrpc } from "../../host/local-reply.ts";
import { HIDDEN_HEADERS } from "../workload/identity.ts";
import { type Chain, NOTHING_TO_CANCEL } from "./exchange.ts";

const LEFT_HTTP1 = { flag: Flag.DC, details: "downstream_remote_disconnect" };
const LEFT_HTTP2 = { flag: Flag.DR, details: "http2.remote_reset" };

/** Sees a stream when Envoy would write its access log. */
export type AccessLog = (request: HeaderList, stream: Stream) => void;

/** Runs the real module in front of a router, with the callbacks that Envoy would make. */
export function withFilter(
  createStream: (request: HeaderList) => Stream,
  router: Chain,
  log?: AccessLog,
): Chain {
  return (request, info, respond) => {
    const stream = createStream(request);
    let open = true;
    const close = (): void => {
      open = false;
      log?.(request, stream);
      stream.close(info);
    };

    const shown: Header[] = [];
    const hidden: Header[] = [];
    for (const header of request) (HIDDEN_HEADERS.includes(header[0]) ? hidden : shown).push(header);
    const hasBody = getHeader(request, "content-type") !== undefined;
    const { headers, localReply } = stream.requestHeaders(shown, !hasBody);
    if (localReply) {
      close();
      respond(localReply);
      return NOTHING_TO_CANCEL;
    }

    const cancelRouter = router(headers.concat(hidden), info, (response) => {
      const filtered = passResponse(stream, response, info);
      close();
      respond(filtered);
    });
    return () => {
      if (!open) return;
      cancelRouter();
      const { flag, details } = isGrpc(request) ? LEFT_HTTP2 : LEFT_HTTP1;
      info.flags |= flag;
      info.details = details;
      close();
    };
  };
}

/** A gRPC failure is trailers-only. A gRPC success has its status in trailers of their own. */
function passResponse(stream: Stream, response: HeaderList, info: Stream["info"]): HeaderList {
  const grpcStatus = getHeader(response, "grpc-status");
  if (grpcStatus !== "0") return stream.responseHeaders(response, info, grpcStatus !== undefined);
  return [
    ...stream.responseHeaders(withoutHeader(response, "grpc-status"), info),
    ...stream.responseTrailers([["grpc-status", grpcStatus]]),
  ];
}
