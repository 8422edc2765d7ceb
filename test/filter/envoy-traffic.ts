/** Answers and patterns of traffic that several suites on real Envoy use. */
import type { ServerHttp2Stream } from "node:http2";
import { expect } from "vitest";
import { POLICY, type Policy } from "./envoy-bootstrap.ts";
import { type Answer, answer } from "./envoy-sidecar.ts";
import type { Fields, Handler, Message } from "./wire.ts";

export const LIFT = "buckstop-lift";

export const hang: Handler = () => {};

/** Fails each call's first attempt, so only a call that keeps its retry is served. */
export const curedByRetry: Handler = (request, response) =>
  answer(request.headers["x-envoy-attempt-count"] === "1" ? 503 : 200)(request, response);

export function under(policy: Policy, message: Message = {}): Message {
  return { ...message, headers: { ...message.headers, [POLICY]: policy } };
}

const GRPC = { "content-type": "application/grpc" };
const FRAME = Buffer.from([0, 0, 0, 0, 1, 42]);

export const GRPC_CALL: Message = {
  protocol: "HTTP/2",
  method: "POST",
  path: "/shop.Stock/Take",
  headers: GRPC,
  body: FRAME,
};

/** Trailers-only, or with messages first and the status in trailers. */
export function grpcAnswer(code: number, messages?: number, metadata: Fields = {}): Handler {
  return (request, response) => {
    const fields = { "grpc-status": String(code), ...metadata };
    if (messages === undefined) {
      const { stream } = request as unknown as { stream: ServerHttp2Stream };
      return stream.respond({ ":status": 200, ...GRPC, ...fields }, { endStream: true });
    }
    response.writeHead(200, GRPC).addTrailers(fields);
    for (let i = 0; i < messages; i++) response.write(FRAME);
    return response.end();
  };
}

/** Sends its headers and one message, and leaves the stream open. */
export const grpcStream: Handler = (_, response) => response.writeHead(200, GRPC).write(FRAME);

/** Runs `count` steps, `width` at a time. */
export async function repeat<T>(count: number, step: (index: number) => Promise<T>, width = 1): Promise<T[]> {
  const results: T[] = [];
  let next = 0;
  const work = async () => {
    for (let index = next++; index < count; index = next++) results[index] = await step(index);
  };
  await Promise.all(Array.from({ length: width }, work));
  return results;
}

/** Runs a step over and over, `width` at a time, until the function that it returns is called. */
export function keepRunning<T>(step: () => Promise<T>, width = 1): () => Promise<T[]> {
  const results: T[] = [];
  let isStopped = false;
  const work = async () => {
    while (!isStopped) results.push(await step());
  };
  const workers = Promise.all(Array.from({ length: width }, work));
  return async () => {
    isStopped = true;
    await workers;
    return results;
  };
}

export const shareServed = (replies: Answer[]) =>
  replies.filter(({ status }) => status === 200).length / replies.length;

export const attemptsPerCall = (replies: Answer[]) =>
  replies.reduce((sum, { attempts }) => sum + attempts, 0) / replies.length;

export const atLeast = (least: number): unknown =>
  expect.toSatisfy((value: number) => value >= least, `at least ${least}`);

export const atMost = (most: number): unknown =>
  expect.toSatisfy((value: number) => value <= most, `at most ${most}`);
