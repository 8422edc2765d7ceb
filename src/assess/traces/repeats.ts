/** Tells the retries in a request's calls from its first attempts. */
import { type Call, hasClientSpan, type Request } from "./requests.ts";
import type { SpanNode } from "./tree.ts";

/** A call with all its retries. Its `span` is that of the last. */
export interface RetriedCall extends Call {
  /** How often the app sent it again after a failure. */
  repeats: number;
  /** A retry counter says so. Otherwise the repeats may be the turns of a loop that goes on after a failure. */
  isCounted: boolean;
  /** It was sent again after a success. */
  isLooped: boolean;
  /** The most attempts under one client span: Envoy's, or those of a library below the tracer. */
  attempts: number;
}

const byStart = (a: SpanNode, b: SpanNode): number => a.start - b.start;

function attemptsIn({ tries }: Call): number {
  const earlier = [...tries].sort(byStart).slice(0, -1);
  return 1 + earlier.filter(({ failed }) => failed).length;
}

function follows(next: SpanNode, earlier: SpanNode): boolean {
  return next.start > earlier.start && !(next.start < earlier.end);
}

/** A counter also counts redirects, so it stands for missing spans only where none was followed. */
function firstOf(call: Call, mayTrustCounter: boolean): RetriedCall {
  const repeats = mayTrustCounter ? call.span.shape.resends : 0;
  const attempts = Math.ceil(attemptsIn(call) / (1 + repeats));
  return { ...call, repeats, isCounted: repeats > 0, isLooped: false, attempts };
}

function addRetry(retried: RetriedCall, call: Call): void {
  const { isRouterSpan, resends } = call.span.shape;
  retried.span = call.span;
  retried.answers.push(...call.answers);
  retried.isCounted ||= resends > 0;
  if (isRouterSpan) {
    retried.attempts++;
  } else {
    retried.repeats++;
    retried.attempts = Math.max(retried.attempts, attemptsIn(call));
  }
}

/** The calls of a request, with each retry folded into the call that it repeats. */
export function foldRepeats({ calls }: Request): RetriedCall[] {
  const wasRedirected = calls.some(({ span }) => span.shape.redirects);
  const latest = new Map<string, RetriedCall>();
  const folded: RetriedCall[] = [];
  for (const call of calls.toSorted((a, b) => byStart(a.span, b.span))) {
    const { span, handler, peer } = call;
    const key = `${handler.id} ${span.target} ${hasClientSpan(call) ? peer : span.shape.service}`;
    const earlier = latest.get(key);
    const isAgain = earlier !== undefined && follows(span, earlier.span);
    if (isAgain && earlier.span.failed) {
      addRetry(earlier, call);
      continue;
    }
    const first = firstOf(call, !earlier && !wasRedirected && hasClientSpan(call));
    first.isLooped = isAgain && span.shape.resends === 0;
    latest.set(key, first);
    folded.push(first);
  }
  return folded;
}
