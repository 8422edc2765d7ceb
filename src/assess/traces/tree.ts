import { nameOfHost } from "../hosts.ts";
import { isUnnamed } from "../names.ts";
import type { Span } from "./span.ts";

export interface SpanNode extends Span {
  parent?: SpanNode;
  children: SpanNode[];
}

export interface SpanTree {
  /** Every parent comes before its children. A span with a `parentId` and no `parent` is an orphan. */
  nodes: SpanNode[];
  /** Spans that were read twice, or reported in parts. */
  repeated: number;
  /** Spans that are their own ancestors, and their descendants. */
  looped: number;
}

/** The spans that share one id, by service and kind. In Zipkin, a call's client and server spans do. */
type Namesakes = Map<string, SpanNode>;

function isReceiving({ shape }: Span): boolean {
  return shape.kind === "server" || shape.kind === "consumer";
}

function ofService(namesakes: Namesakes | undefined, service: string): SpanNode | undefined {
  for (const kind of ["server", "consumer", "client", "producer", "internal"]) {
    const found = namesakes?.get(`${kind} ${service}`);
    if (found) return found;
  }
  return undefined;
}

/** The service of a span whose tracer was given no name, if the span above it can tell. */
function borrowedName(node: SpanNode, { service, kind, proxy, peer }: Span["shape"]): string | undefined {
  if (!isReceiving(node) || proxy === "inbound") return service;
  return kind === "client" && peer !== undefined ? nameOfHost(peer) : undefined;
}

/** Links the spans of one trace. */
export function buildTree(spans: Span[]): SpanTree {
  const byId = new Map<number, Namesakes>();
  const senders = new Map<number, SpanNode>();
  const receivers = new Map<number, SpanNode>();
  const all: SpanNode[] = [];
  // A part without a kind belongs to the part that has one, so those go first.
  const kindless = (span: Span): number => Number(span.shape.kind === "internal");
  for (const span of spans.toSorted((a, b) => kindless(a) - kindless(b))) {
    const { kind, service } = span.shape;
    const namesakes = byId.get(span.id) ?? new Map<string, SpanNode>();
    const twin = kind === "internal" ? ofService(namesakes, service) : namesakes.get(`${kind} ${service}`);
    if (twin) {
      twin.failed ||= span.failed;
      twin.end ||= span.end;
      twin.parentId ||= span.parentId;
      continue;
    }
    const { id, parentId, start, end, failed, target, shape } = span;
    const node: SpanNode = {
      id,
      parentId,
      start,
      end,
      failed,
      target,
      shape,
      parent: undefined,
      children: [],
    };
    byId.set(id, namesakes.set(`${kind} ${service}`, node));
    const side = isReceiving(node) ? receivers : senders;
    if (!side.has(id)) side.set(id, node);
    all.push(node);
  }

  for (const node of all) {
    const { id, parentId, shape } = node;
    node.parent = isReceiving(node) ? senders.get(id) : undefined;
    if (parentId === id) node.parentId = 0;
    else
      node.parent ??=
        ofService(byId.get(parentId), shape.service) ?? receivers.get(parentId) ?? senders.get(parentId);
    node.parent?.children.push(node);
  }

  const nodes = all.filter((node) => !node.parent);
  for (const node of nodes) for (const child of node.children) nodes.push(child);
  for (const node of nodes) {
    const service = node.parent && isUnnamed(node.shape.service) && borrowedName(node, node.parent.shape);
    if (service) node.shape = { ...node.shape, service };
  }
  return { nodes, repeated: spans.length - all.length, looped: all.length - nodes.length };
}
