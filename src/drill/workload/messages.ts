import type { Protocol, Target } from "../scenario/types.ts";
import type { Headers, Request, Response } from "./transport.ts";

const GRPC_TYPE = "application/grpc";
const GRPC_UNKNOWN = 2;
const GRPC_CODES: Record<number, number> = {
  200: 0,
  400: 3,
  401: 16,
  403: 7,
  404: 5,
  409: 10,
  429: 8,
  499: 1,
  500: 13,
  501: 12,
  502: 14,
  503: 14,
  504: 4,
};

const METHODS_WITH_BODY = ["POST", "PUT", "PATCH"];
const BODY = "{}";

/** The request takes `headers` over: a copy would cost the model a twentieth of its time. */
export function requestTo(
  { service, protocol, method, path, keyed }: Target,
  key: string,
  headers: Headers,
): Request {
  const request: Request = { service, method, path: keyed ? `${path}?id=${key}` : path, headers };
  if (protocol === "grpc") {
    headers["content-type"] = GRPC_TYPE;
    headers.te = "trailers";
  } else if (METHODS_WITH_BODY.includes(method)) {
    headers["content-type"] = "application/json";
    headers["content-length"] = String(BODY.length);
    request.body = BODY;
  }
  return request;
}

/** An HTTP status, said in the protocol. */
export function responseWith(status: number, protocol: Protocol): Response {
  if (protocol === "http") return { status, headers: {} };
  return {
    status: 200,
    headers: { "content-type": GRPC_TYPE, "grpc-status": String(GRPC_CODES[status] ?? GRPC_UNKNOWN) },
  };
}

/** The header with which gRPC or an AWS SDK would number this try. */
export function retryCounter(protocol: Protocol, attempt: number, attempts: number): Headers {
  if (protocol === "http") return { "amz-sdk-request": `attempt=${attempt}; max=${attempts}` };
  return attempt === 1 ? {} : { "grpc-previous-rpc-attempts": String(attempt - 1) };
}

export function withRetryAfter(response: Response, ms: number | undefined): Response {
  if (ms !== undefined) response.headers["retry-after"] = String(Math.ceil(ms / 1000));
  return response;
}

export function retryAfterMs({ headers }: Response): number {
  return 1000 * Number(headers["retry-after"]) || 0;
}

export function asksNotToRetry({ headers }: Response): boolean {
  return headers["x-should-retry"] === "false" || Number(headers["grpc-retry-pushback-ms"]) < 0;
}
