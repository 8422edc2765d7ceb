import type { Via } from "../graph.ts";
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

export interface Call extends Via {
  /** The outermost client span, which holds the outcome after Envoy's retries. */
  span: SpanNode;
  /** The server span under which it was sent. A proxy that retries its app gives one request several. */
  handler: SpanNode;
  peer?: string;
  /** The innermost span of each attempt. */
  tries: Set<SpanNode>;
  /** Its span only groups other calls, or stands for a redirect. */
  isHollow: boolean;
  /** One for each attempt that the callee traced. */
  answers: Request[];
}

/** Without one, the callee's first span stands for the call. */
export function hasClientSpan({ span, answers }: Call): boolean {
  return !answers.some((answer) => answer.span === span);
}

/** Where a span lies: in which request, and in which of its calls. */
interface Place {
  request?: Request;
  call?: Call;
  handler?: SpanNode;
  /** The innermost span of that call above it. */
  attempt?: SpanNode;
}

function isSending({ shape }: SpanNode): boolean {
  if (shape.role === "gateway") return shape.kind === "client" || shape.peer !== undefined;
  return (shape.kind === "client" && shape.proxy !== "inbound") || shape.kind === "producer";
}

function startsRequest(node: SpanNode, service: string, { request, call }: Place): boolean {
  const { kind, proxy } = node.shape;
  if (service !== request?.service || kind === "consumer") return true;
  // A service that calls itself; but not a proxy that hands a request to its own app.
  return kind === "server" && call !== undefined && (proxy !== undefined || !call.span.shape.proxy);
}

function openCall(request: Request, span: SpanNode, handler = request.span): Call {
  const call: Call = { span, handler, tries: new Set(), isHollow: false, answers: [] };
  request.calls.push(call);
  return call;
}

function addTry({ tries }: Call, span: SpanNode, within: SpanNode | undefined): void {
  if (within) tries.delete(within);
  tries.add(span);
}

/** A proxy knows better than the app where a call went. */
function addAddress(call: Call, { shape }: SpanNode): void {
  const [better, worse] = shape.proxy ? [shape, call] : [call, shape];
  call.peer = better.peer ?? worse.peer;
  call.host = better.host ?? worse.host;
  call.port = better.port ?? worse.port;
  call.cluster = better.cluster ?? worse.cluster;
  call.waypoint ||= shape.waypoint;
  call.tls = shape.tls;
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
    const isOwnCall = above.call && (above.call.answers[0]?.service ?? service) === service;
    request.call = isOwnCall ? above.call! : openCall(above.request, node, above.handler);
    request.call.answers.push(request);
    addTry(request.call, node, above.attempt);
    if (node.shape.waypoint) addAddress(request.call, node);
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
 * along when they follow a redirect, or a link to the same service. Between two services it takes more than the
 * times, since their clocks may differ: a redirect's status, or a client span that waited for no answer.
 */
function isSequel(node: SpanNode, service: string, { request, call }: Place): boolean {
  const { kind, proxy } = node.shape;
  if (!request || (kind !== "server" && proxy !== "unknown") || !isOverBefore(request, node)) return false;
  if (request.span.shape.redirects) return true;
  if (!call) return service === request.service;
  const isMessage = call.protocol === "queue" || node.shape.protocol === "queue";
  return !isMessage && (Number.isNaN(call.span.end) || call.span.shape.redirects);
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
    let { request, call, handler, attempt } = above;
    const { kind, proxy, protocol, name, waypoint } = node.shape;

    const sequel = service !== undefined && isSequel(node, service, above);
    if (service !== undefined && (sequel || startsRequest(node, service, above))) {
      if (sequel && call) call.isHollow = true;
      request = openRequest(node, service, sequel ? senderOf(node, above) : above);
      request.isOrphan = !node.parent && node.parentId !== 0;
      requests.push(request);
      [call, handler] = [undefined, node];
    } else if (request && kind === "server" && !proxy) {
      // The app knows the route better than its sidecar does.
      if (request.span.shape.proxy) request.endpoint = name;
      request.end ||= node.end;
      [call, handler] = [undefined, node];
    } else if (call && waypoint) {
      addAddress(call, node);
    }

    if (request && isSending(node)) {
      // An app's client span with client spans of the app under it only groups them.
      if (!call || (!proxy && (call.protocol === undefined || protocol !== call.protocol))) {
        if (call && protocol !== undefined) call.isHollow = true;
        call = openCall(request, node, handler);
      }
      call.protocol ??= protocol;
      addAddress(call, node);
      addTry(call, node, attempt);
      attempt = node;
    }
    places.set(node, { request, call, handler, attempt });
  }
  return requests;
}
