import type { Load, Rate } from "../scenario/types.ts";
import { formatIdentity, hash, IDENTITY_HEADER, newTraceId, traceparent } from "./identity.ts";
import type { Stage } from "./stage.ts";
import type { Handler, Headers } from "./transport.ts";
import { keepTrying } from "./tries.ts";

export interface LoadEvents {
  /** Before each request goes out, with the share of the load that has been sent. */
  onSend: (share: number) => void;
  /** Every request has been answered, or given up on. */
  onDone: () => void;
}

/** Every client has an address of its own. An end client also has credentials, and sends no trace. */
function headersOf({ users, requestsPerTrace }: Load, seed: number, root: number): Headers {
  const user = root % (users ?? Infinity);
  const headers: Headers = {
    [IDENTITY_HEADER]: formatIdentity({ root, branch: 0 }),
    "x-forwarded-for": `10.${(user >>> 16) & 0xff}.${(user >>> 8) & 0xff}.${user & 0xff}`,
  };
  if (users === undefined) {
    headers.traceparent = traceparent(newTraceId(seed, Math.floor(root / requestsPerTrace)), root);
  } else {
    headers.cookie = `session=${user}`;
    headers.authorization = `Bearer user-${user}`;
  }
  return headers;
}

/** When the request of this number is due, in milliseconds. */
function timetable(rates: Rate[], request: number): number {
  let left = request;
  for (let index = 0; ; index++) {
    const { fromMs, perSecond } = rates[index]!;
    const requests = (((rates[index + 1]?.fromMs ?? Infinity) - fromMs) * perSecond) / 1000;
    if (left < requests) return fromMs + (left * 1000) / perSecond;
    left -= requests;
  }
}

export function sendLoad(load: Load, stage: Stage, entry: Handler, { onSend, onDone }: LoadEvents): void {
  const { clock, recorder, seed } = stage;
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
    const errand = {
      to: load.targets[root % load.targets.length]!,
      key: String(root),
      policy: load.client,
      seed: hash(seed, root),
      headers: () => headersOf(load, seed, root),
    };
    open++;
    keepTrying(errand, entry, clock, (ok) => {
      if (ok) recorder.succeeded(root);
      then?.();
      close();
    });
  }

  function closedLoop(): void {
    if (isOver(stage.elapsed())) close();
    else sendOne(() => clock.after(0, closedLoop));
  }

  /** Keeps to the timetable: after a late timer it sends all that is due. */
  function openLoop(rates: Rate[]): void {
    const dueAt = (): number => timetable(rates, sent);
    do sendOne();
    while (!isOver(dueAt()) && dueAt() <= stage.elapsed());
    if (isOver(dueAt())) close();
    else clock.after(dueAt() - stage.elapsed(), () => openLoop(rates));
  }

  if ("clients" in load.pace) {
    open = load.pace.clients;
    for (let client = 0; client < load.pace.clients; client++) closedLoop();
  } else {
    open = 1;
    openLoop(load.pace.rates);
  }
}
