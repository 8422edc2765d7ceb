/** Who retries in a random mesh, and with which timeouts and limits. */
import type { PolicyFile, ServiceFile } from "../../src/drill/scenario/format.ts";
import type { Dice } from "./dice.ts";
import { ENTRY, height, type Mesh } from "./mesh.ts";

/** Who makes the retries. An anonymous app forwards no id, and calls one fixed URL or gRPC method. */
export const RETRIERS = ["Envoy", "apps", "anonymous apps"] as const;
export type Retrier = (typeof RETRIERS)[number];

type Loop = Exclude<PolicyFile["appRetries"], false | undefined>;

const ISTIO_RETRY_ON: PolicyFile["retryOn"] = [
  "connect-failure",
  "refused-stream",
  "unavailable",
  "cancelled",
];

function envoyRetries(dice: Dice, isGrpc: boolean): PolicyFile {
  // For HTTP, people add these codes to Istio's default.
  const narrow: PolicyFile["retryOn"] = isGrpc
    ? ISTIO_RETRY_ON
    : ["connect-failure", "refused-stream", 429, 503];
  return { retries: dice.whole(1, 2), ...(dice.chance(0.25) && { retryOn: narrow }) };
}

function retryLoop(dice: Dice, mostAttempts: number): Loop {
  return {
    attempts: dice.whole(2, mostAttempts),
    backoff: `${dice.pick([0, 10, 100, 300])}ms`,
    ...(dice.chance(0.5) && { multiplier: 2, jitter: dice.pick(["20%", "100%"]) }),
    ...(dice.chance(0.25) && { counter: true, obeysStopSignals: true }),
    ...(dice.chance(0.15) && { changingHeader: true }),
  };
}

function isAnonymous({ file: { defaults, services } }: Mesh): boolean {
  const forwardsId = ({ forwards = ["trace"] }: ServiceFile): boolean =>
    forwards !== "none" && forwards.some((kind) => kind !== "baggage");
  return (
    (defaults!.protocol === "grpc" || defaults!.urls === "fixed") &&
    !Object.values(services).every(forwardsId)
  );
}

/** `worstStorm` bounds the tries that stack up on one path, since plain retries must be played too. */
export function addRetries(dice: Dice, mesh: Mesh, worstStorm: number): Retrier {
  const { file, traits } = mesh;
  const isGrpc = file.defaults!.protocol === "grpc";
  const inApps = dice.chance(0.5);
  let hasEndClients = inApps && dice.chance(0.3);
  for (;;) {
    const istio = { retries: 2, retryOn: ISTIO_RETRY_ON };
    const envoy = inApps
      ? dice.pick([istio, istio, { retries: 0 }, envoyRetries(dice, isGrpc)])
      : envoyRetries(dice, isGrpc);
    const app = inApps && retryLoop(dice, 4);
    const client = hasEndClients && retryLoop(dice, 5);
    const hasGateway = hasEndClients || dice.chance(0.25);

    // Under Istio's default policy, Envoy retries no HTTP error.
    const envoyTries = envoy === istio && !isGrpc ? 1 : envoy.retries! + 1;
    const hopTries = envoyTries * (app ? app.attempts : 1);
    const storm = hopTries ** height(mesh) * (hasGateway ? envoyTries : 1) * (client ? client.attempts : 1);
    if (storm > worstStorm) {
      hasEndClients &&= 2 ** (height(mesh) + 1) <= worstStorm;
      continue;
    }

    Object.assign(file.defaults!, envoy, app && { appRetries: app });
    if (dice.chance(0.25)) file.defaults!.inboundRetries = { retries: 2, retryOn: ["reset-before-request"] };
    if (hasGateway) file.gateway = { ...envoy };
    if (client) {
      file.load = { clientRetries: client };
      traits.push("end clients");
    }
    return !inApps ? "Envoy" : isAnonymous(mesh) ? "anonymous apps" : "apps";
  }
}

/**
 * Without a timeout nobody retries a hang. Whoever retries has it: one for all hops, or one that grows towards the
 * entry.
 */
export function addTimeouts(dice: Dice, mesh: Mesh): void {
  const { file } = mesh;
  const ms = dice.pick([250, 500, 1000]);
  const growth = dice.pick([1, 1, 2]);
  const key = file.defaults!.appRetries ? "appTimeout" : "perTryTimeout";
  for (const [name, service] of Object.entries(file.services)) {
    if (service.calls) service[key] = `${ms * growth ** (height(mesh, name) - 1)}ms`;
  }
  const outermost = `${ms * growth ** height(mesh, ENTRY)}ms`;
  if (file.load?.clientRetries) file.load.timeout = outermost;
  else if (typeof file.gateway === "object") file.gateway.perTryTimeout = outermost;
}

/** Envoy's own limit on retries in flight, or a limit on requests that healthy traffic at this rate stays well under. */
export function addCircuitBreakers(dice: Dice, { file, traits }: Mesh, rate: number): void {
  const limit = 20 + Math.ceil(rate);
  file.defaults!.circuitBreaker = dice.pick([
    { maxRetries: 3 },
    { maxConnections: limit, maxPendingRequests: limit, maxRequests: limit },
  ]);
  traits.push("circuit breakers");
}
