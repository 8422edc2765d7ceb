import type { Load } from "../scenario/types.ts";
import { formatIdentity, IDENTITY_HEADER, newTraceId, traceparent } from "./identity.ts";
import { requestTo } from "./messages.ts";
import type { Stage } from "./stage.ts";
import { succeeded, withTimeout, type Handler } from "./transport.ts";

export interface LoadEvents {
  /** Before each request goes out, with the share of the load that has been sent. */
  onSend: (share: number) => void;
  /** Every request has been answered, or given up on. */
  onDone: () => void;
}

export function sendLoad(load: Load, stage: Stage, entry: Handler, { onSend, onDone }: LoadEvents): void {
  const { clock, recorder, seed } = stage;
  const send = withTimeout(entry, clock, load.timeoutMs);
  let sent = 0;
  /** Clients that have not stopped, and requests without an answer. */
  let open = 0;

  const close = (): void => {
    if (--open === 0) onDone();
  };
  const isOver = (ms: number): boolean => sent >= load.requests || ms >= load.durationMs || stage.capped;

  function sendOne(then?: () => void): void {
    const root = (stage.latestRoot = sent++);
    recorder.sent(root, stage.elapsed());
    onSend(Math.max(sent / load.requests, stage.elapsed() / load.durationMs));
    const request = requestTo(load.targets[root % load.targets.length]!, {
      [IDENTITY_HEADER]: formatIdentity({ root, branch: 0 }),
      traceparent: traceparent(newTraceId(seed, Math.floor(root / load.requestsPerTrace)), root),
    });
    open++;
    send(request, (response) => {
      if (succeeded(response)) recorder.succeeded(root);
      then?.();
      close();
    });
  }

  function closedLoop(): void {
    if (isOver(stage.elapsed())) close();
    else sendOne(() => clock.after(0, closedLoop));
  }

  /** Keeps to the timetable: after a late timer it sends all that is due. */
  function openLoop(perSecond: number): void {
    const dueAt = (): number => (sent * 1000) / perSecond;
    do sendOne();
    while (!isOver(dueAt()) && dueAt() <= stage.elapsed());
    if (isOver(dueAt())) close();
    else clock.after(dueAt() - stage.elapsed(), () => openLoop(perSecond));
  }

  if ("clients" in load.pace) {
    open = load.pace.clients;
    for (let client = 0; client < load.pace.clients; client++) closedLoop();
  } else {
    open = 1;
    openLoop(load.pace.perSecond);
  }
}
