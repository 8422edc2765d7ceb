import type { Protocol } from "../graph.ts";
import type { Sidecars } from "./sidecars.ts";
import type { SpanNode } from "./tree.ts";

/** What one service did for one caller. */
export interface Request {
  service: string;
  endpoint: string;
  /** The span that opened it. */
  span: SpanNode;
  /** The call that it answers. */
  call?: Call;
  /** The request that made that call. */
  caller?: Request;
  /** It has no caller, because a span above it is missing. */
  isOrphan: boolean;
  calls: Call[];
}

export interface Call {
  /** The outermost client span, which holds the outcome after Envoy's retries. */
  span: SpanNode;
  protocol?: Protocol;
  peer?: string;
  /** One for each attempt that the callee traced. */
  answers: Request[];
}

/** Where a span lies: in which request, and in which of its calls. */
interface Place {
  request?: Request;
  call?: Call;
}

function isSending({ shape }: SpanNode): boolean {
  return (shape.kind === "client" && shape.proxy !== "inbound") || shape.kind === "producer";
}

function startsRequest(node: SpanNode, service: string, { request, call }: Place): boolean {
  const { kind, proxy } = node.shape;
  if (service !== request?.service || kind === "consumer") return true;
  // A service that calls itself; but not a proxy that hands a request to its own app.
  return kind === "server" && call !== undefined && (proxy !== undefined || !call.span.shape.proxy);
}

function openCall(request: Request, span: SpanNode): Call {
  const call: Call = { span, answers: [] };
  request.calls.push(call);
  return call;
}

function openRequest(node: SpanNode, service: string, above: Place): Request {
  const request: Request = {
    service,
    endpoint: node.shape.name,
    span: node,
    caller: above.request,
    isOrphan: false,
    calls: [],
  };
  if (above.request) {
    // Without a client span, the callee's span stands for the call.
    const isOwnCall = above.call && (above.call.answers[0]?.service ?? service) === service;
    request.call = isOwnCall ? above.call! : openCall(above.request, node);
    request.call.answers.push(request);
    const { protocol } = node.shape;
    request.call.protocol ??= above.call?.protocol;
    if (protocol === "queue" || protocol === "grpc") request.call.protocol = protocol;
    request.call.protocol ??= protocol;
  }
  return request;
}

/** A client follows a redirect after the answer has ended, and some carry the trace along. */
function followsRedirect(node: SpanNode, { span }: Request): boolean {
  return node.start >= span.redirectedAt;
}

/** The request that follows a redirect: the first one above that did not just pass it on. None for a browser. */
function follower(node: SpanNode, redirected: Request): Request | undefined {
  let request: Request | undefined = redirected;
  while (request && followsRedirect(node, request)) request = request.caller;
  return request;
}

/** Groups the spans of one trace into requests and calls. Callers come first. */
export function findRequests(nodes: SpanNode[], sidecars: Sidecars): Request[] {
  const requests: Request[] = [];
  const places = new Map<SpanNode | undefined, Place>();
  for (const node of nodes) {
    const service = sidecars.serviceOf(node);
    let { request, call } = places.get(node.parent) ?? {};
    const { kind, proxy, protocol, peer, name } = node.shape;
    const arrives = kind === "server" || proxy === "unknown";
    const redirected = request && arrives && followsRedirect(node, request) ? request : undefined;

    if (service !== undefined && (redirected || startsRequest(node, service, { request, call }))) {
      request = openRequest(
        node,
        service,
        redirected ? { request: follower(node, redirected) } : { request, call },
      );
      request.isOrphan = !node.parent && node.parentId !== 0;
      requests.push(request);
      call = undefined;
    } else if (request && kind === "server" && !proxy) {
      // The app knows the route better than its sidecar does.
      if (request.span.shape.proxy) request.endpoint = name;
      call = undefined;
    }

    if (request && isSending(node)) {
      // An app's client span with client spans of the app under it only groups them.
      if (!call || (!proxy && (call.protocol === undefined || protocol !== call.protocol)))
        call = openCall(request, node);
      call.protocol ??= protocol;
      call.peer = proxy ? (peer ?? call.peer) : (call.peer ?? peer);
    }
    places.set(node, { request, call });
  }
  return requests;
}
