import { mix } from "../bytes";
import { Cell, KEYS_PER_TABLE, Table } from "../host/shared";
import { randomId } from "../host/system";

@unmanaged
class Identity {
  secret: u64 = 0;
  sidecar: u32 = 0;
}

/** Tells this sidecar's tokens from those of the callers above it. */
export let sidecarId: u32 = 0;
/** Keeps outsiders from choosing ids or URLs that all fall into one place. */
let hashSecret: u64 = 0;

/** The first VM in the process draws both, and the others adopt them. */
export function loadIdentity(): void {
  const cell = Cell.read(Table.Identity, 0);
  while (true) {
    const identity = cell.record<Identity>();
    const isStored = identity.secret != 0;
    hashSecret = identity.secret = isStored ? identity.secret : randomId();
    sidecarId = identity.sidecar = isStored ? identity.sidecar : <u32>randomId();
    if (isStored || cell.commitRecord(identity)) return;
  }
}

/** Which key of a table holds what a number stands for. */
export function placeOf(key: u64): i32 {
  return <i32>(mix(key ^ hashSecret) % KEYS_PER_TABLE);
}
