/**
 * All that apps and load know of the world. They use callbacks and no promises, so that a runner in virtual time
 * has no microtasks to wait for between two events.
 */

/** Names are in lower case. */
export type Headers = Record<string, string>;

export interface Request {
  /** The service that it is for. */
  service: string;
  method: string;
  /** With its query. */
  path: string;
  headers: Headers;
  /** Of an HTTP write. No app reads it. */
  body?: string;
}

/**
 * A gRPC answer has the status 200, and `grpc-status` among its headers. On the wire a gRPC failure is
 * trailers-only, and a success has headers, a message and trailers.
 */
export interface Response {
  /** 0 if no complete answer came. */
  status: number;
  headers: Headers;
}

/** Does nothing once the thing that it would cancel is over. */
export type Cancel = () => void;

/**
 * Takes a request and answers at most once, perhaps before it returns. The caller leaves by cancelling, and
 * gets no answer after that. An app is one of these, and so is the way from an app to its sidecar.
 */
export type Handler = (request: Request, respond: (response: Response) => void) => Cancel;

export interface Clock {
  /** Milliseconds since any fixed moment. */
  now(): number;
  /** Never runs the action before it returns. */
  after(ms: number, action: () => void): Cancel;
}

export const NO_ANSWER: Response = { status: 0, headers: {} };

export function succeeded({ status, headers }: Response): boolean {
  return status >= 200 && status < 400 && (headers["grpc-status"] ?? "0") === "0";
}

export function isGrpc(headers: Headers): boolean {
  return headers["content-type"]?.startsWith("application/grpc") ?? false;
}

/** A handler that gives up on `send` after a time, with no answer. */
export function withTimeout(send: Handler, clock: Clock, ms: number): Handler {
  return (request, respond) => {
    const cancelTimer = clock.after(ms, () => {
      cancelRequest();
      respond(NO_ANSWER);
    });
    const cancelRequest = send(request, (response) => {
      cancelTimer();
      respond(response);
    });
    return () => {
      cancelTimer();
      cancelRequest();
    };
  };
}
