// Memory that lasts for one callback. What the host returns, and whatever is made from it, is bumped off
// one block and dropped together on entry to the next callback, so the collector never sees it.
// An object of an @unmanaged class lives here: never keep one in a field that outlasts the callback.

const BLOCK_BYTES: usize = 32 * 1024;
const LINK_BYTES: usize = 8;

const firstBlock = memory.data(<i32>BLOCK_BYTES, 8);
let next: usize = firstBlock;
let end: usize = firstBlock + BLOCK_BYTES;
/** Blocks that a large message needed. Each starts with the address of the one before. */
let extraBlocks: usize = 0;

export function allocate(size: usize): usize {
  const aligned = (size + 7) & ~(<usize>7);
  if (aligned > end - next) addBlock(max(aligned, BLOCK_BYTES));
  const start = next;
  next += aligned;
  return start;
}

export function zeroed(size: usize): usize {
  const start = allocate(size);
  for (let at: usize = 0; at < size; at += 8) store<u64>(start + at, 0);
  return start;
}

/** A zeroed object of an @unmanaged class. */
export function scratch<T>(): T {
  return changetype<T>(zeroed(offsetof<T>()));
}

/** Front to back, so it may move bytes down. V8 leaves the module for `memory.copy`, which is dear for a few bytes. */
export function copy(to: usize, from: usize, size: usize): void {
  let done: usize = 0;
  for (; done + 8 <= size; done += 8) store<u64>(to + done, load<u64>(from + done));
  for (; done < size; done++) store<u8>(to + done, load<u8>(from + done));
}

export function resetArena(): void {
  if (extraBlocks != 0) freeExtraBlocks();
  next = firstBlock;
}

function freeExtraBlocks(): void {
  while (extraBlocks != 0) {
    const block = extraBlocks;
    extraBlocks = load<usize>(block);
    heap.free(block);
  }
  end = firstBlock + BLOCK_BYTES;
}

function addBlock(size: usize): void {
  const block = heap.alloc(LINK_BYTES + size);
  store<usize>(block, extraBlocks);
  extraBlocks = block;
  next = block + LINK_BYTES;
  end = next + size;
}
