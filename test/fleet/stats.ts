import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { parseEnvoyStats } from "../../src/metrics/envoy-stats.ts";
import { toFleet } from "../../src/fleet/metrics.ts";

/** A line of Envoy's plain /stats. */
export function stat(name: string, workload: string, labels: object, value: number) {
  const parts = Object.entries({ workload, ...labels }).map(([label, text]) => `${label}=.=${text};.;`);
  return `wasmcustom.buckstop.${parts.join("")}${name}: ${value}\n`;
}

export function info(workload: string, mode = "observe", role = "inbound", value = 1, version = "1.0.0") {
  return stat("info", workload, { filter: `buckstop-${role}`, role, mode, version }, value);
}

export function edge(
  workload: string,
  endpoint: string,
  dependency: string,
  samples: number,
  failures: number,
) {
  const line = (name: string, value: number) => stat(name, workload, { endpoint, dependency }, value);
  return line("edge_samples_total", samples) + (failures > 0 ? line("edge_failures_total", failures) : "");
}

export function calls(
  workload: string,
  dependency: string,
  outcome: string,
  count: number,
  attempts = count,
) {
  const line = (name: string, value: number) => stat(name, workload, { dependency, outcome }, value);
  return line("calls_total", count) + line("attempts_total", attempts);
}

export function verdicts(workload: string, reason: string, count: number, mode = "observe") {
  return stat("verdicts_total", workload, { endpoint: "GET /", reason, mode }, count);
}

export function requests(workload: string, count: number) {
  return stat("requests_total", workload, {}, count);
}

export function fleetOf(...lines: string[]) {
  return toFleet(parseEnvoyStats(lines.join(""), "stats"));
}

/** A loopback server for one test. `answer` gives the body, or undefined for a 404. Returns HOST:PORT. */
export async function serve(
  answer: (path: string, headers: any, form: URLSearchParams) => string | [number, string] | undefined,
) {
  const server = createServer(async (request, response) => {
    const form = new URLSearchParams(await text(request));
    const reply = answer(request.url!, request.headers, form) ?? [404, "not found"];
    const [status, body] = typeof reply === "string" ? [200, reply] : reply;
    response.writeHead(status, { connection: "close" }).end(body);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export function rootErrors(owner: string, hops: number, layers: number, count: number, labels = {}) {
  const all = { endpoint: "GET /", owner, hops, layers, mode: "enforce", ...labels };
  return stat("root_errors_total", "gateway", all, count);
}
