/** Exit codes of the `buckstop` command. */
export const ExitCode = {
  ok: 0,
  /** The command ran, and what it looked at is not right: an expectation missed, a finding that matters. */
  failed: 1,
  /** The command could not run: bad arguments, unreadable input, a missing program. */
  unusable: 2,
} as const;

/** A mistake that the user can mend. The command prints its message, without a stack trace, and exits with 2. */
export class UserError extends Error {
  override name = "UserError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** V8 reserves 10 GiB of addresses for each WebAssembly instance, which `ulimit -v` may not allow. */
export function isOutOfAddressSpace(error: unknown): boolean {
  return (
    error instanceof RangeError && /^WebAssembly\..*(out of memory|could not allocate)/i.test(error.message)
  );
}
