// The SDK supplies declarations only. Its context runtime is not used: see docs/architecture.md.
export * from "@gcoredev/proxy-wasm-sdk-as/assembly/imports";
import { allocate, Bytes } from "../bytes";

export const OK: u32 = 0;

/** Where a host call writes its results: the address and size of any bytes, and one number. */
export const OUT_ADDRESS = memory.data(4, 4);
export const OUT_SIZE = memory.data(4, 4);
export const OUT_NUMBER = memory.data(8, 8);

/** A larger value stays with the host, and its call fails. */
const MAX_HOST_VALUE_BYTES: usize = 1024 * 1024;
export let valuesRefused: u32 = 0;

export function proxy_on_memory_allocate(size: usize): usize {
  if (size <= MAX_HOST_VALUE_BYTES) return allocate(size);
  valuesRefused++;
  return 0;
}

/** The bytes of a host call that returned this status; none if it failed. */
export function returnedBytes(status: u32): Bytes {
  const start = load<usize>(OUT_ADDRESS);
  return status == OK && start != 0 ? Bytes.view(start, load<i32>(OUT_SIZE)) : Bytes.empty();
}
