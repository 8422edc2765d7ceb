import { Bytes, toName } from "../bytes";
import { Mode, MODE_NAMES, Role, ROLE_NAMES } from "../config/config";
import { defaultsTaken } from "../config/field";
import { parseConfig } from "../config/parse";
import { nodeName, pluginName } from "../host/properties";
import { isLoggingDebug, log, LogLevel } from "../host/system";
import { loadIdentity } from "../state/identity";
import { adoptEdgeMetrics } from "../state/edges";
import { reportRunning } from "../state/info";
import { Metric, Metrics } from "../state/metrics";
import { VERSION } from "../version";
import { Plugin } from "./plugin";

/** Null if the filter is to leave traffic alone: it is off, or its config is bad. */
export function startPlugin(id: u32, configText: Bytes): Plugin | null {
  const problems: string[] = [];
  const config = parseConfig(configText, problems);
  const isBad = problems.length > 0;
  if (isBad || config.service.length == 0) config.service = toName(nodeName()).toString();
  if (isBad) {
    config.role = Role.Unknown;
    config.mode = Mode.Inert;
  }

  const metrics = new Metrics(config.service);
  reportRunning(metrics, toName(pluginName()), config.role, config.mode);
  metrics.add(Metric.ConfigErrors, isBad ? 1 : 0);
  for (let i = 0; i < problems.length; i++) log(LogLevel.Error, Bytes.of("bad config: " + problems[i]));
  const running = ", role " + ROLE_NAMES[config.role] + ", mode " + MODE_NAMES[config.mode];
  log(LogLevel.Info, Bytes.of("version " + VERSION + running));
  if (!isBad && isLoggingDebug()) log(LogLevel.Debug, Bytes.of("defaults " + defaultsTaken.join(" ")));

  if (config.role == Role.Inbound) {
    metrics.add(Metric.LedgerFull, 0);
    adoptEdgeMetrics(metrics);
  }
  if (isBad || config.mode == Mode.Off) return null;
  loadIdentity();
  return new Plugin(id, config, metrics);
}
