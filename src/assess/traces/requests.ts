import type { Protocol } from "../graph.ts";
import type { Sidecars } from "./sidecars.ts";
import type { SpanNode } from "./tree.ts";

/** What one service did for one caller. */
export interface Request {
  service: string;
  endpoint: string;
  /** The span that opened it. */
  span: SpanNode;
  /** NaN if no span says. */
  end: number;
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
    end: node.end,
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

const isOverBefore = ({ end }: Request, node: SpanNode): boolean => end <= node.start;

/**
 * Whether a span is its client's next request, and no part of the one above it. Some clients carry the trace
 * along when they follow a redirect, or a link to the same service. Between two services only a redirect counts,
 * since their clocks may differ.
 */
function isSequel(node: SpanNode, service: string, { request, call }: Place): boolean {
  const { kind, proxy } = node.shape;
  if (!request || (kind !== "server" && proxy !== "unknown") || !isOverBefore(request, node)) return false;
  return request.span.shape.redirects || (service === request.service && !call);
}

/** Who sent a sequel: the nearest request above it that was still open. None for a browser. */
function senderOf(node: SpanNode, { request }: Place): Place {
  while (request && isOverBefore(request, node)) request = request.caller;
  return { request };
}

/** Groups the spans of one trace into requests and calls. Callers come first. */
export function findRequests(nodes: SpanNode[], sidecars: Sidecars): Request[] {
  const requests: Request[] = [];
  const places = new Map<SpanNode | undefined, Place>();
  for (const node of nodes) {
    const service = sidecars.serviceOf(node);
    const above = places.get(node.parent) ?? {};
    let { request, call } = above;
    const { kind, proxy, protocol, peer, name } = node.shape;

    const sequel = service !== undefined && isSequel(node, service, above);
    if (service !== undefined && (sequel || startsRequest(node, service, above))) {
      request = openRequest(node, service, sequel ? senderOf(node, above) : above);
      request.isOrphan = !node.parent && node.parentId !== 0;
      requests.push(request);
      call = undefined;
    } else if (request && kind === "server" && !proxy) {
      // The app knows the route better than its sidecar does.
      if (request.span.shape.proxy) request.endpoint = name;
      request.end ||= node.end;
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
