import { scratch } from "../bytes/arena";
import { mix } from "../bytes/bytes";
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
    const stored = cell.record<Identity>();
    const identity = stored != null ? stored : drawIdentity();
    sidecarId = identity.sidecar;
    hashSecret = identity.secret;
    if (stored != null || cell.commitRecord(identity)) return;
  }
}

/** Which key of a table holds what a number stands for. */
export function placeOf(key: u64): i32 {
  return <i32>(mix(key ^ hashSecret) % KEYS_PER_TABLE);
}

function drawIdentity(): Identity {
  const identity = scratch<Identity>();
  identity.secret = randomId();
  identity.sidecar = <u32>randomId();
  return identity;
}
