import { scratch } from "../bytes/arena";
import { Cell, MAX_TRIES, Table } from "../host/shared";
import { randomId } from "../host/system";

@unmanaged
class Identity {
  secret: u64 = 0;
  sidecar: u32 = 0;
}

/** Tells this sidecar's tokens from those of the callers above it. */
export let sidecarId: u32 = 0;
/** Keeps outsiders from choosing trace ids that fall into one bucket of the ledger. */
export let hashSecret: u64 = 0;

/** The first VM in the process draws both, and the others adopt them. */
export function loadIdentity(): void {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const cell = Cell.read(Table.Identity, 0);
    const stored = cell.record<Identity>();
    const identity = stored != null ? stored : drawIdentity();
    sidecarId = identity.sidecar;
    hashSecret = identity.secret;
    if (stored != null || cell.writeRecord(identity)) return;
  }
}

function drawIdentity(): Identity {
  const identity = scratch<Identity>();
  identity.secret = randomId();
  identity.sidecar = <u32>randomId();
  return identity;
}
