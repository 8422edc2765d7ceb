// The kinds of request that the benchmark sends.

import { randomBytes } from "node:crypto";
import type { Socket } from "node:net";
import { Connection } from "../connection.ts";
import { grpcCaller } from "./grpc.ts";

/** Requests are made in advance, and repeat after so many. */
const DISTINCT_REQUESTS = 8192;

/** One connection, with one request at a time. */
export interface Caller {
  /** Resolves to "served", "failed", or whatever else happened. */
  send(serial: number, shouldFail: boolean): Promise<string>;
  hangUp(): void;
}

interface Traffic {
  title: string;
  call: (connect: () => Socket) => Caller;
}

export function newTraceparent(): string {
  return `00-${randomBytes(16).toString("hex")}-${randomBytes(8).toString("hex")}-01`;
}

const traced = (): string[] => [`traceparent: ${newTraceparent()}`];
const decimalId = (): bigint => randomBytes(8).readBigUInt64BE();

/** All but the method, as an instrumented caller sends it. Envoy adds x-request-id. */
export function requestForOrder(id: number, headers = traced()): string {
  const usual = ["host: shop", "user-agent: checkout/2.4", "accept: application/json"];
  return [`/orders/${id} HTTP/1.1`, ...usual, ...headers, "", ""].join("\r\n");
}

/** Makes each item when it is first asked for. */
function cycle(make: (id: number) => string): (serial: number) => string {
  const made: string[] = [];
  return (serial) => (made[serial % DISTINCT_REQUESTS] ??= make(serial % DISTINCT_REQUESTS));
}

function http(title: string, headers: () => string[]): Traffic {
  const request = cycle((id) => requestForOrder(id, headers()));
  return {
    title,
    call(connect) {
      const connection = new Connection(connect);
      return {
        async send(serial, shouldFail) {
          const { ending } = await connection.send(`GET ${shouldFail ? "/fail" : ""}${request(serial)}`);
          return ending === 200 ? "served" : ending === 503 ? "failed" : String(ending);
        },
        hangUp: () => connection.hangUp(),
      };
    },
  };
}

export const PLAIN = http("with a trace id", traced);

const traceparents = cycle(newTraceparent);

/** What meshes see, beyond the plain case. */
export const TRAFFIC = {
  grpc: { title: "over gRPC", call: (connect) => grpcCaller(connect, traceparents) },
  baggage: http("with baggage", () => [...traced(), "baggage: tenant=acme,session.id=4f1c9a7e,plan=gold"]),
  datadog: http("with Datadog's headers", () => [
    `x-datadog-trace-id: ${decimalId()}`,
    `x-datadog-parent-id: ${decimalId()}`,
    "x-datadog-sampling-priority: 1",
    `x-datadog-tags: _dd.p.dm=-1,_dd.p.tid=${randomBytes(8).toString("hex")}`,
  ]),
  attempt: http("with x-envoy-attempt-count: 1", () => [...traced(), "x-envoy-attempt-count: 1"]),
  token: http("with 1 KB of authorization", () => [
    ...traced(),
    `authorization: Bearer ${randomBytes(750).toString("base64url")}`,
  ]),
} satisfies Record<string, Traffic>;

export type TrafficName = keyof typeof TRAFFIC;
