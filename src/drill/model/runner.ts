/**
 * Plays a scenario in virtual time. The filter is the real built module and the apps are those of a real drill;
 * only Envoy's router and the network are modelled.
 */
import { setImmediate as nextTurn } from "node:timers/promises";
import { UserError } from "../../errors.ts";
import { seededRandom } from "../../io/random.ts";
import type { VariantResult } from "../result.ts";
import type { Runner, RunOptions } from "../runner.ts";
import { proxiesOf } from "../scenario/topology.ts";
import type { Variant } from "../scenario/types.ts";
import { Workload } from "../workload/workload.ts";
import { VirtualClock } from "./clock.ts";
import { ModelMesh } from "./mesh.ts";

/** After this many events the real event loop gets a turn, so that Ctrl-C and progress work. */
const EVENTS_PER_TURN = 20_000;
/** Time for hang-ups and other messages that are still on a wire when the last app goes idle. */
const SETTLE_MS = 10;

export function modelRunner(): Runner {
  return { name: "the model", run };
}

function refuseUnmodelled(variant: Variant): void {
  const clusters = proxiesOf(variant).flatMap(({ dependencies }) =>
    [...dependencies.values()].map(({ cluster }) => cluster),
  );
  const uses = {
    admissionControl: clusters.some(({ admissionControl }) => admissionControl),
    "envoyBudget.interval": clusters.some(({ envoyBudget }) => envoyBudget?.intervalMs),
    adaptiveConcurrency: [...variant.services.values()].some(
      ({ adaptiveConcurrency }) => adaptiveConcurrency,
    ),
  };
  for (const [key, isUsed] of Object.entries(uses)) {
    if (isUsed)
      throw new UserError(`"${variant.name}" uses ${key}, which the model lacks. Use --runner envoy.`);
  }
}

async function run(variant: Variant, options?: RunOptions): Promise<VariantResult> {
  refuseUnmodelled(variant);
  const clock = new VirtualClock();
  const workload = new Workload(variant, clock, options);
  const mesh = new ModelMesh(variant, workload, { clock, random: seededRandom(variant.seed) });

  let finished = false;
  workload.start(mesh.entry, () => clock.after(SETTLE_MS, () => (finished = true)));
  for (let events = 1; !finished && clock.step(); events++) {
    if (events % EVENTS_PER_TURN === 0) await nextTurn();
  }
  return workload.result(mesh.metrics());
}
