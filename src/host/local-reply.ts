import { getHeader, type Header, type HeaderList } from "./headers.ts";

/** A response that Envoy makes up itself, at the request of a filter or of the router. */
export interface LocalReply {
  status: number;
  details: string;
  body: string;
  headers: HeaderList;
  /** Anything but a gRPC code means: derive it from `status`. */
  grpcStatus: number;
}

const GRPC_UNKNOWN = 2;
const LAST_GRPC_CODE = 16;
const GRPC_FOR_HTTP: Readonly<Record<number, number>> = {
  400: 13,
  401: 16,
  403: 7,
  404: 12,
  429: 14,
  502: 14,
  503: 14,
  504: 14,
};

export function isGrpc(request: HeaderList): boolean {
  return /^application\/grpc($|\+)/.test(getHeader(request, "content-type") ?? "");
}

/** The reply's headers. To a gRPC request it is a trailers-only response. */
export function localReplyHeaders(reply: LocalReply, request: HeaderList): HeaderList {
  const { status, body, grpcStatus } = reply;
  const headers: Header[] = reply.headers.map(([name, value]) => [name.toLowerCase(), value]);
  if (isGrpc(request)) {
    const isCode = grpcStatus >= 0 && grpcStatus <= LAST_GRPC_CODE;
    const code = isCode ? grpcStatus : (GRPC_FOR_HTTP[status] ?? GRPC_UNKNOWN);
    headers.push(["content-type", "application/grpc"], ["grpc-status", String(code)]);
    if (body) headers.push(["grpc-message", body]);
    return [[":status", "200"], ...headers];
  }
  if (body) headers.push(["content-length", String(body.length)], ["content-type", "text/plain"]);
  return [[":status", String(status)], ...headers];
}
