/** The rule of src/fleet/timeouts.ts in PromQL. `owner` is a Service's short name, as a gateway writes it. */
import { DEADLINE_FROM, HARMLESS_FROM, WAITING_FROM } from "../../src/fleet/timeouts.ts";
import { copyLabel, rate, sumBy } from "./promql.ts";

const HOP = "workload, dependency";

const calls = (outcomes: string): string => sumBy(HOP, rate("calls", `outcome=~"${outcomes}"`));

function withCallee(series: string): string {
  return copyLabel(
    copyLabel(series, "owner", "dependency"),
    "owner",
    "dependency",
    "([^.]+)[.][^.]+[.]svc([.].*)?",
  );
}

const byCallee = (series: string): string => sumBy("owner", withCallee(series));

/** Under the workload's own name, and under that of each Service in front of it. */
function byCaller(series: string): string {
  const own = sumBy("owner", copyLabel(series, "owner", "workload"));
  const services = "max by (dependency, owner) (buckstop_served_by)";
  return `(${own} or ${byCallee(`${services} * on (owner) group_left () ${own}`)})`;
}

const timeouts = `(${calls("timeout")} > 0)`;
const givenUp = `(${calls("timeout|cancelled")} and (${timeouts} or ${calls("cancelled")} >= ${DEADLINE_FROM} * ${calls(".+")}))`;

const withLate = `${calls("timeout|cancelled|recovered")} and (${timeouts} unless ${calls("failure|unreached")} >= ${timeouts})`;
const samples = sumBy(HOP, rate("edge_samples"));
const survived = `(${samples} - ${sumBy(HOP, rate("edge_failures"))} or ${samples})`;
const stalls = `((${withLate} or ${calls("timeout|cancelled")}) unless ${survived} > ${HARMLESS_FROM} * ${timeouts})`;

/** The timeouts of calls to each service that is itself waiting for a call. */
const waiting = `(${byCallee(givenUp)} <= ${1 / WAITING_FROM} * ${byCaller(stalls)} > 0)`;

/** The services that gateways name mostly because they were waiting, and not for errors of their own. */
export const BYSTANDERS = `(${waiting} unless ${waiting} < ${sumBy("owner", copyLabel(rate("verdicts", 'reason=~"own|coincidence"'), "owner", "workload"))})`;

/** The timeouts of calls to each service at which they end. */
export const TIMEOUTS_ENDING = `(${byCallee(givenUp)} > 0 unless ${waiting})`;

const belowGateways = `${byCallee(`${givenUp} unless on (workload) buckstop_info{role="edge"}`)} > 0 unless ${waiting}`;

/** The bystanders' errors at the gateways, shared among the services at which timeouts end. */
export const TRACED_ERRORS = `(${belowGateways}) * scalar(sum(${rate("root_errors")} and on (owner) ${BYSTANDERS}) / sum(${belowGateways})) > 0`;
