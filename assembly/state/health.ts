// Each destination's health, over all workers. Once it has all but faded the record is cleared, so a call to a
// healthy dependency reads an empty value and writes nothing.

import { scratch } from "../bytes/arena";
import { Cell, MAX_TRIES, Table } from "../host/shared";
import { CallReport } from "../policy/call-report";
import { Health } from "../policy/health";
import { Share } from "../policy/scores";
import { Time } from "../policy/time";

/** What release 0.1.0 stored. It is read until there is a newer record, and never written. */
@unmanaged
class FirstHealth {
  lastFailure: Time = 0;
  trouble: Share = 0;
  timeouts: Share = 0;
}

export function readHealth(destination: i32, time: Time): Health {
  return healthIn(Cell.read(Table.Health, destination), destination, time);
}

/** Returns the health after the call. */
export function updateHealth(destination: i32, call: CallReport): Health {
  let tries = 0;
  while (true) {
    const cell = Cell.read(Table.Health, destination);
    const health = healthIn(cell, destination, call.ended);
    if (call.succeeded && cell.isCleared) return health;
    health.learn(call);
    const isSaved = health.hasFaded(call.ended) ? cell.clear() : cell.writeRecord(health);
    if (isSaved || ++tries == MAX_TRIES) return health;
  }
}

function healthIn(cell: Cell, destination: i32, time: Time): Health {
  const stored = cell.record<Health>();
  const health = stored != null ? stored : scratch<Health>();
  if (cell.isCleared) {
    health.startHealthy(time);
    return health;
  }
  if (stored == null) inherit(health, Cell.read(Table.FirstHealth, destination), time);
  health.ageTo(time);
  return health;
}

function inherit(health: Health, cell: Cell, time: Time): void {
  if (cell.isCleared) health.startHealthy(time);
  else health.startUnknown(time);
  const first = cell.record<FirstHealth>();
  if (first != null) health.adopt(first.lastFailure, first.trouble, first.timeouts);
}
