/** Requests and answers as they pass between the parts of a modelled Envoy. */
import { Flag, getHeader, type Header, type HeaderList, type StreamInfo } from "../../host/index.ts";
import { localReplyHeaders } from "../../host/local-reply.ts";
import type { Cancel, Handler, Headers, Request, Response } from "../workload/transport.ts";

/** Why an attempt got no answer. */
export type Reset = "connect-failure" | "terminated" | "overflow" | "per-try-timeout";

/** A peer. It answers at most once, and not after a cancel. */
export type Upstream = (request: HeaderList, respond: (result: HeaderList | Reset) => void) => Cancel;

/** The router, or a filter with the router behind it. It answers at most once, perhaps before it returns. */
export type Chain = (
  request: HeaderList,
  info: StreamInfo,
  respond: (response: HeaderList) => void,
) => Cancel;

export const NOTHING_TO_CANCEL: Cancel = () => {};

const resetBeforeResponse = (cause: string): string => `upstream_reset_before_response_started{${cause}}`;

const ROUTER_ERRORS = {
  "connect-failure": {
    status: 503,
    flag: Flag.UF,
    details: resetBeforeResponse("remote_connection_failure"),
  },
  terminated: { status: 503, flag: Flag.UC, details: resetBeforeResponse("connection_termination") },
  overflow: { status: 503, flag: Flag.UO, details: resetBeforeResponse("overflow") },
  "per-try-timeout": { status: 504, flag: Flag.UT, details: "upstream_per_try_timeout" },
  timeout: { status: 504, flag: Flag.UT, details: "response_timeout" },
  "no-healthy-host": { status: 503, flag: Flag.UH, details: "no_healthy_upstream" },
};

export type RouterError = keyof typeof ROUTER_ERRORS;

/** The response that the router makes up when it has none to pass on. Notes the cause in `info`. */
export function routerReply(error: RouterError, request: HeaderList, info: StreamInfo): HeaderList {
  const { status, flag, details } = ROUTER_ERRORS[error];
  info.flags |= flag;
  info.details = details;
  return localReplyHeaders({ status, details, body: details, headers: [], grpcStatus: -1 }, request);
}

export function statusOf(response: HeaderList): number {
  return Number(getHeader(response, ":status"));
}

/** The chain behind a listener, as its peers see it. */
export function listener(
  chain: Chain,
): (request: HeaderList, respond: (response: HeaderList) => void) => Cancel {
  return (request, respond) => chain(request, { attempts: 0, flags: 0, details: undefined }, respond);
}

/** An app, as its sidecar sees it. */
export function appAsUpstream(service: string, app: Handler): Upstream {
  return (request, respond) =>
    app(toRequest(service, request), (response) => respond(fromResponse(response)));
}

/** A listener, as an app or a client sees it. */
export function upstreamAsHandler(upstream: Upstream): Handler {
  return (request, respond) => upstream(fromRequest(request), (result) => respond(toResponse(result)));
}

function fromRequest({ service, method, path, headers }: Request): HeaderList {
  const pseudo: Header[] = [
    [":authority", service],
    [":path", path],
    [":method", method],
  ];
  return withPlainHeaders(pseudo, headers);
}

function toRequest(service: string, request: HeaderList): Request {
  const method = getHeader(request, ":method") ?? "";
  return { service, method, path: getHeader(request, ":path") ?? "", headers: plainHeaders(request) };
}

function fromResponse({ status, headers }: Response): HeaderList | Reset {
  return status === 0 ? "terminated" : withPlainHeaders([[":status", String(status)]], headers);
}

function toResponse(result: HeaderList | Reset): Response {
  if (typeof result === "string") return { status: 0, headers: {} };
  return { status: statusOf(result), headers: plainHeaders(result) };
}

function withPlainHeaders(list: Header[], headers: Headers): HeaderList {
  for (const name in headers) list.push([name, headers[name]!]);
  return list;
}

function plainHeaders(list: HeaderList): Headers {
  const headers: Headers = {};
  for (const [name, value] of list) if (name[0] !== ":") headers[name] = value;
  return headers;
}
