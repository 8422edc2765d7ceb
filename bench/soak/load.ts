/** The callers: a fixed number of connections, each with one request at a time. */
import { connect } from "node:net";
import { traceparent } from "../../src/drill/workload/identity.ts";
import { seededRandom } from "../../src/io/random.ts";
import { Connection } from "../connection.ts";
import { type Kind, kindAt } from "./traffic.ts";

const CONNECTIONS = 128;
/** One connection in this many goes through the gateway first. */
const GATEWAY_EVERY = 16;
const SHARE_OF_RETRIES = 0.05;

export class Load {
  /** Requests of the mix with failures. Calm ones come on top. */
  sent = 0;
  sentCalm = 0;
  isCalm = false;
  /** While this holds, a new request may begin at rest, and then may claim its error. */
  mayRest = false;
  /** Requests that ended otherwise than they would without the filter, by what happened. */
  readonly wrongEndings = new Map<string, number>();
  readonly unclaims = { expected: 0, missed: 0 };
  /** Errors that were claimed only because their request began at rest. */
  claimedAtRest = 0;
  /** Requests that the sidecar answered itself, by whether they were marked as retries. */
  readonly refused = { retries: 0, firstAttempts: 0 };
  private readonly random = seededRandom(1);
  private readonly connections: Connection[] = [];
  private serial = 0;
  private lastInSwap = 0;
  private isStopped = false;

  constructor(private readonly sockets: { inbound: string; gateway: string }) {}

  /** Sends until `stop` or until `mayStart` says no, and resolves when the last request has ended. */
  async run(mayStart: () => boolean): Promise<void> {
    const callers = Array.from({ length: CONNECTIONS }, async (_, index) => {
      const seesMarks = index % GATEWAY_EVERY !== 0;
      const connection = this.connect(seesMarks ? this.sockets.inbound : this.sockets.gateway);
      while (!this.isStopped && mayStart()) {
        if (this.isCalm) this.sentCalm++;
        else this.sent++;
        await this.exchange(connection, seesMarks, kindAt(this.random(), this.isCalm));
      }
      connection.hangUp();
    });
    await Promise.all(callers);
  }

  /** Sends one request beside the rest, and resolves when it has ended. */
  async sendHeld(kind: Kind, batch: string): Promise<void> {
    const connection = this.connect(this.sockets.inbound);
    await this.exchange(connection, true, kind, batch);
    connection.hangUp();
  }

  /** A call that another release sees cannot be linked to its request, so requests open in a swap may claim. */
  async duringSwap(swap: () => Promise<void>): Promise<void> {
    this.lastInSwap = Infinity;
    await swap();
    // The workers take the new filters a little after Envoy has counted them.
    this.lastInSwap = this.serial + 2 * CONNECTIONS;
  }

  stop(): void {
    this.isStopped = true;
    for (const connection of this.connections) connection.hangUp();
  }

  private connect(path: string): Connection {
    this.connections.push(new Connection(() => connect(path)));
    return this.connections.at(-1)!;
  }

  private async exchange(connection: Connection, seesMarks: boolean, kind: Kind, id?: string): Promise<void> {
    const leaving = kind.leaveAfterMs && setTimeout(() => connection.hangUp(), kind.leaveAfterMs);
    const { mayRest } = this;
    const isRetry = !this.isCalm && this.random() < SHARE_OF_RETRIES;
    const serial = ++this.serial;
    const { ending, head } = await connection.send(this.request(kind, serial, isRetry, id));
    // A refused retry ends at once, and the connection goes on to another request.
    clearTimeout(leaving);
    if (this.isStopped) return;
    const isUsual = kind.endings.includes(ending);
    // A refused call shows only as the error with which the app then fails its request.
    if (head.includes("buckstop-absorbed") || (isRetry && !isUsual && Number(ending) >= 500)) {
      this.refused[isRetry ? "retries" : "firstAttempts"]++;
    } else if (!isUsual) {
      const what = `${kind.name} ended as ${ending}`;
      this.wrongEndings.set(what, (this.wrongEndings.get(what) ?? 0) + 1);
    } else if (kind.isUnclaimed && mayRest && head.includes("reason=resting")) {
      this.claimedAtRest++;
    } else if (kind.isUnclaimed && seesMarks && serial > this.lastInSwap) {
      this.unclaims.expected++;
      if (!head.includes(`owner="${kind.name}", reason=passed`)) this.unclaims.missed++;
    }
  }

  private request(kind: Kind, serial: number, isRetry: boolean, id = String(serial)): string {
    const word = (): string => id.replace(/\d/g, (digit) => "ghijklmnop"[Number(digit)]!);
    const trace = serial.toString(16).padStart(32, "0");
    return (
      `GET /${kind.name}/${kind.isCrawled ? word() : id} HTTP/1.1\r\nhost: shop\r\n` +
      `traceparent: ${traceparent(trace)}\r\nbaggage: user=${serial}\r\n` +
      (kind.dependency === "fail-grpc" ? "content-type: application/grpc\r\n" : "") +
      (isRetry ? "buckstop-retried: 1\r\n\r\n" : "\r\n")
    );
  }
}
