// The collector runs only when told to, at the end of a callback, where no local variable holds an object.
// A collector that may run at any allocation has to track those, which makes the module half as large again.

/** Streams are reused, so most leave no garbage. */
const MIN_STREAMS_BETWEEN = 4096;
/** A collection takes time in proportion to the open streams, so it waits longer when there are many. */
const MORE_FOR_EACH_OPEN = 4;

let open = 0;
let endedSince = 0;

export function noteStreamBegan(): void {
  open++;
}

export function noteStreamEnded(): void {
  open--;
  endedSince++;
}

export function isCollectionDue(): bool {
  return endedSince >= MIN_STREAMS_BETWEEN + MORE_FOR_EACH_OPEN * open;
}

export function collectGarbage(): void {
  endedSince = 0;
  __collect();
}
