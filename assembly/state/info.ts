// `buckstop_info`: 1 for what a filter runs now. Envoy keeps a gauge after the config that set it is gone, so
// its name is noted in shared data for the next config to set to 0.

import { Bytes } from "../bytes";
import { Mode, MODE_NAMES, Role, ROLE_NAMES } from "../config/config";
import { Cell, KEYS_PER_TABLE, Table } from "../host/shared";
import { defineMetric, setGauge } from "../host/system";
import { VERSION } from "../version";
import { addLabel, Metrics } from "./metrics";

const MAX_NAME_BYTES = 512;

export function reportRunning(metrics: Metrics, filter: Bytes, role: Role, mode: Mode): void {
  const builder = addLabel(metrics.startName(), "filter", filter);
  addLabel(builder, "role", Bytes.of(ROLE_NAMES[role]));
  addLabel(builder, "mode", Bytes.of(MODE_NAMES[mode]));
  const name = addLabel(builder, "version", Bytes.of(VERSION)).text("info").finish();

  // Filters of different roles may share a name. A bad config has no role, so it stands for any.
  for (let other = Role.Inbound; other <= Role.Relay; other++) {
    if (other != role && other != Role.Unknown && role != Role.Unknown) continue;
    const cell = Cell.read(Table.Running, <i32>((filter.hash() + other) % KEYS_PER_TABLE));
    const before = cell.content;
    const isOurs = before.startsWith("buckstop.") && before.length <= MAX_NAME_BYTES;
    if (isOurs && !before.equals(name)) setGauge(defineMetric(true, before), 0);
    if (other == role) cell.commit(name);
    else if (isOurs) cell.commit(Bytes.empty());
  }
  setGauge(defineMetric(true, name), 1);
}
