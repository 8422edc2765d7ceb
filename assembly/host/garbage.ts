// The collector runs only when told to, at the end of a callback, where no local variable holds an object.
// A collector that may run at any allocation has to track those, which makes the module half as large again.

/** A collection takes time in proportion to the open streams, so it waits longer when there are many. */
const MIN_STREAMS_BETWEEN = 512;

let open = 0;
let endedSince = 0;

export function noteStreamBegan(): void {
  open++;
}

export function noteStreamEnded(): void {
  open--;
  if (++endedSince >= MIN_STREAMS_BETWEEN + open / 2) collectGarbage();
}

export function collectGarbage(): void {
  endedSince = 0;
  __collect();
}
