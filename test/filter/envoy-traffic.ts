/** Answers and patterns of traffic that several suites on real Envoy use. */
import { expect } from "vitest";
import type { Role } from "../../src/filter/envoy-filter.ts";
import { POLICY, type Policy } from "./envoy-bootstrap.ts";
import { type Answer, answer, type EnvoySidecar } from "./envoy-sidecar.ts";
import { CLAIM } from "./sidecar.ts";
import { answerWithoutBody, type Fields, type Handler, type Message } from "./wire.ts";

export const LIFT = "buckstop-lift";

export const ABSORBED = "buckstop-absorbed";

/** Whether the sidecar answered the call itself. */
export const wasRefused = ({ headers }: Answer) => ABSORBED in headers;

export const hang: Handler = () => {};

/** Fails each call's first attempt, so only a call that keeps its retry is served. */
export const curedByRetry: Handler = (request, response) =>
  answer(request.headers["x-envoy-attempt-count"] === "1" ? 503 : 200)(request, response);

export function under(policy: Policy, message: Message = {}): Message {
  return { ...message, headers: { ...message.headers, [POLICY]: policy } };
}

/** A call with a URL of its own, so that it is no repeat of another. */
export function keyed(id: number, message: Message = {}): Message {
  return { ...message, path: `${message.path ?? "/"}?id=${id}` };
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
    if (messages === undefined) return answerWithoutBody(request, 200, { ...GRPC, ...fields });
    response.writeHead(200, GRPC).addTrailers(fields);
    for (let i = 0; i < messages; i++) response.write(FRAME);
    return response.end();
  };
}

/** Sends its headers and one message, and leaves the stream open. */
export const grpcStream: Handler = (_, response) => response.writeHead(200, GRPC).write(FRAME);

/** Sends the headers and a piece of the body, and breaks the stream once the far end has them. */
export function cutShort(): { handler: Handler; onData: () => void } {
  let breakOff = () => {};
  return {
    handler(_, response) {
      breakOff = () => response.destroy(new Error("cut short"));
      response.writeHead(200).write("half");
    },
    onData: () => breakOff(),
  };
}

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

/** The headers with which a caller's sidecar asks for the veto on an HTTP or gRPC status that its policy retries. */
export async function askingForVeto(caller: EnvoySidecar, status: number): Promise<Fields> {
  const [isGrpc, unclaimed] = [status < 100, { [CLAIM]: "false" }];
  caller.reset();
  caller.dependency = isGrpc ? grpcAnswer(status, undefined, unclaimed) : answer(status, unclaimed);
  await repeat(2, () => caller.send("outbound", isGrpc ? GRPC_CALL : {}));
  const { headers } = caller.attempts.at(-1)!;
  caller.reset();
  return { "x-request-id": headers["x-request-id"], "buckstop-caller": headers["buckstop-caller"] };
}

/** Sends a call that gets no answer. Resolves, once the dependency has it, to a function that hangs up. */
export async function holdOpen(sidecar: EnvoySidecar, listener: Role, message: Message = {}) {
  const caller = new AbortController();
  const before = sidecar.dependency;
  const arrived = new Promise((resolve) => (sidecar.dependency = resolve));
  const reply = sidecar.send(listener, { ...message, signal: caller.signal });
  await Promise.race([arrived, reply]);
  sidecar.dependency = before;
  return async () => {
    caller.abort();
    return reply;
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
