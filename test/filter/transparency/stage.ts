/** Plays the caller, the app and the callee of a case around one Envoy, and writes down what each of them sees. */
import { createHash } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import type { Role } from "../../../src/filter/envoy-filter.ts";
import { IDENTITY } from "../envoy-bootstrap.ts";
import type { EnvoySidecar } from "../envoy-sidecar.ts";
import { GRPC_CALL, grpcAnswer } from "../envoy-traffic.ts";
import { endToEnd, type Fields, type Handler, linesOf, type Message, type Reply } from "../wire.ts";
import { type Call, type Case, FORGED, type Outcome, type Request, type Sent } from "./cases.ts";

export type Witness =
  "the app's request" | "the callee's request" | "the app's answer" | "the caller's answer";

export interface Sighting {
  witness: Witness;
  /** The method and path of a request, or the status and body of an answer. */
  summary: string;
  /** With any trailers. */
  headers: Fields;
}

/** Gives a message its handler, so that cases can run at once. */
const SCENE = "x-test-scene";
const CALLEE_MAX_BYTES = 8192;
const SEAL = "x-test-seal";

/** What the parts of one case share. */
interface Play {
  seen: Sighting[];
  isSealed: boolean;
}

export class Stage {
  private readonly scenes = new Map<string, Handler>();
  private held = Promise.resolve();
  private onHeld = () => {};

  constructor(readonly sidecar: EnvoySidecar) {}

  async play(given: Case): Promise<Sighting[]> {
    this.sidecar.app = this.sidecar.dependency = (request, response) =>
      (this.scenes.get(String(request.headers[SCENE])) ?? (() => response.end()))(request, response);
    const play: Play = { seen: [], isSealed: given.isSealed };
    const reply = await ("call" in given
      ? this.call(given.listener, given.call, {}, play)
      : this.request(given.request, play));
    return [...play.seen, sightingOfReply("the caller's answer", reply)];
  }

  /** Starts the cases one by one, and lets no app or callee answer until `whenStarted` has run. */
  async playTogether(cases: Case[], whenStarted: () => Promise<unknown>): Promise<Sighting[][]> {
    let release = () => {};
    this.held = new Promise((resolve) => (release = resolve));
    const plays: Promise<Sighting[]>[] = [];
    for (const given of cases) {
      const isHeld = new Promise<void>((resolve) => (this.onHeld = resolve));
      plays.push(this.play(given));
      await Promise.race([isHeld, plays.at(-1)]);
    }
    await whenStarted().finally(release);
    return Promise.all(plays);
  }

  private hold(): Promise<void> {
    this.onHeld();
    return this.held;
  }

  private request(request: Request, play: Play): Promise<Reply> {
    return this.send("inbound", request, {}, play, async (received, response) => {
      play.seen.push(sightingOfRequest("the app's request", received));
      await buffer(received);
      const lines = endToEnd(linesOf(received));
      const { forwards, calls, repeats, copies, outcome } = request;
      const forwarded = forwards === "everything" ? lines : { [forwards]: lines[forwards] };
      let last: Reply | undefined;
      for (const call of repeats ? [...calls, ...calls.slice(-1)] : calls) {
        last = await this.call("outbound", call, { ...forwarded, "content-type": undefined }, play);
        play.seen.push(sightingOfReply("the app's answer", last));
      }
      await this.hold();
      const copied = copies && last ? endToEnd(last.headers) : {};
      respond(received, response, { ...outcome, headers: { ...copied, ...outcome.headers } });
    });
  }

  private call(listener: Role, call: Call, forwarded: Fields, play: Play): Promise<Reply> {
    if (call.isHedged) return this.send(listener, call, forwarded, play, this.hedgedCallee(play));
    let attempts = 0;
    return this.send(listener, call, forwarded, play, async (received, response) => {
      // On a busy machine, an attempt with a short timeout may never arrive.
      if (call.outcomes.length === 0) return;
      play.seen.push(sightingOfRequest("the callee's request", received));
      await buffer(received);
      await this.hold();
      if (sizeOf(received) > CALLEE_MAX_BYTES) return response.writeHead(431).end();
      return respond(received, response, call.outcomes[attempts++] ?? call.outcomes.at(-1)!);
    });
  }

  /** On a busy machine the two attempts may arrive in either order. */
  private hedgedCallee(play: Play): Handler {
    const attempts: [IncomingMessage, ServerResponse][] = [];
    return async (received, response) => {
      await buffer(received);
      attempts[Number(received.headers["x-envoy-attempt-count"]) - 1] = [received, response];
      const [first, hedge] = attempts;
      if (!first || !hedge) return;
      for (const [request] of attempts) play.seen.push(sightingOfRequest("the callee's request", request));
      await this.hold();
      respond(...hedge, { status: 503, grpc: { code: 14, messages: undefined }, headers: {} });
      respond(...first, { status: 200, grpc: { code: 0, messages: 1 }, headers: {} });
    };
  }

  private send(listener: Role, sent: Sent, forwarded: Fields, play: Play, handler: Handler): Promise<Reply> {
    const scene = String(this.scenes.size).padStart(6, "0");
    this.scenes.set(scene, (request, response) =>
      play.isSealed && request.headers[SEAL] !== sealOf(linesOf(request).baggage)
        ? response.writeHead(401).end()
        : handler(request, response),
    );
    const message = messageOf(sent);
    const headers: Fields = {
      ...forwarded,
      ...message.headers,
      ...sent.headers,
      [SCENE]: scene,
      [IDENTITY]: scene,
    };
    if (play.isSealed) headers[SEAL] = sealOf(headers.baggage);
    return this.sidecar.send(listener, { ...message, authority: "dependency-0", headers });
  }
}

export const messageOf = ({ kind, method, path }: Omit<Sent, "headers">): Message =>
  kind === "gRPC" ? { ...GRPC_CALL, path } : { protocol: kind, method, path };

const sealOf = (baggage: Fields[string]) =>
  createHash("sha256")
    .update(String(baggage ?? ""))
    .digest("hex");

/** Leaves out what the filter may remove, and a token that it may not, so that only what it adds counts. */
function sizeOf(request: IncomingMessage): number {
  const { baggage = [], ...others } = linesOf(request);
  const members = [baggage].flat().flatMap((line) => line.split(","));
  const isSigned = "signature-input" in others;
  const counted = members.filter((member) => !(isSigned && member.startsWith("buckstop=")));
  const parts = [...Object.entries(others).map((line) => line.join(": ")), ...counted];
  return parts.filter((part) => !part.endsWith(FORGED)).join("\r\n").length;
}

export function respond(
  request: IncomingMessage,
  response: ServerResponse,
  { status, grpc, headers }: Outcome,
): unknown {
  if (status === "reset") return response.destroy(new Error("reset"));
  if (request.headers["content-type"] === GRPC_CALL.headers!["content-type"])
    return grpcAnswer(grpc.code, grpc.messages, headers)(request, response);
  return response.writeHead(status, headers).end("done");
}

function sightingOfRequest(witness: Witness, request: IncomingMessage): Sighting {
  return { witness, summary: `${request.method} ${request.url}`, headers: steady(linesOf(request)) };
}

function sightingOfReply(witness: Witness, { status, body, headers, trailers }: Reply): Sighting {
  const ending = Object.entries(trailers).map(([name, value]) => [`${name} (trailer)`, value]);
  const summary = `${status} ${withoutSocket(body)}`;
  return { witness, summary, headers: steady({ ...headers, ...Object.fromEntries(ending) }) };
}

/** Envoy may name the socket that refused it, and each Envoy has its own. */
const withoutSocket = (text: string) => text.replace(/\/\S*\.sock/, "SOCKET");

/** Blanks what differs from run to run, with or without a filter. */
function steady(headers: Fields): Fields {
  const alwaysVaries = new RegExp(`^(date|x-envoy-upstream-service-time|${SCENE}|${IDENTITY})\\b`);
  const steadyValue = (name: string, value: Fields[string]) => {
    const isMadeUp = name === "x-request-id" && String(value).length === 36;
    if (isMadeUp || alwaysVaries.test(name)) return "";
    return name.startsWith("grpc-message") ? withoutSocket(String(value)) : value;
  };
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, steadyValue(name, value)]));
}
