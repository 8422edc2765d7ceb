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
  sent = 0;
  /** Requests that ended otherwise than they would without the filter, by what happened. */
  readonly wrongEndings = new Map<string, number>();
  readonly unclaims = { expected: 0, missed: 0 };
  private readonly random = seededRandom(1);
  private readonly connections: { connection: Connection; seesMarks: boolean }[];
  private isStopped = false;

  constructor(sockets: { inbound: string; edge: string }) {
    this.connections = Array.from({ length: CONNECTIONS }, (_, index) => {
      const seesMarks = index % GATEWAY_EVERY !== 0;
      return {
        connection: new Connection(() => connect(seesMarks ? sockets.inbound : sockets.edge)),
        seesMarks,
      };
    });
  }

  /** Sends until `mayStart` says no, and resolves when the last request has ended. */
  async run(mayStart: () => boolean): Promise<void> {
    await Promise.all(
      this.connections.map(async ({ connection, seesMarks }) => {
        while (!this.isStopped && mayStart()) await this.exchange(connection, seesMarks);
        connection.hangUp();
      }),
    );
  }

  stop(): void {
    this.isStopped = true;
    for (const { connection } of this.connections) connection.hangUp();
  }

  private async exchange(connection: Connection, seesMarks: boolean): Promise<void> {
    const kind = kindAt(this.random());
    if (kind.leaveAfterMs) setTimeout(() => connection.hangUp(), kind.leaveAfterMs);
    const { ending, head } = await connection.send(this.request(kind, ++this.sent));
    if (this.isStopped) return;
    if (!kind.endings.includes(ending)) {
      const what = `${kind.name} ended as ${ending}`;
      this.wrongEndings.set(what, (this.wrongEndings.get(what) ?? 0) + 1);
    } else if (kind.isUnclaimed && seesMarks) {
      this.unclaims.expected++;
      if (!head.includes(`owner="${kind.name}", reason=passed`)) this.unclaims.missed++;
    }
  }

  private request(kind: Kind, serial: number): string {
    const word = (): string => String(serial).replace(/\d/g, (digit) => "ghijklmnop"[Number(digit)]!);
    const trace = serial.toString(16).padStart(32, "0");
    return (
      `GET /${kind.name}/${kind.isCrawled ? word() : serial} HTTP/1.1\r\nhost: shop\r\n` +
      `traceparent: ${traceparent(trace)}\r\nbaggage: user=${serial}\r\n` +
      (kind.dependency === "fail-grpc" ? "content-type: application/grpc\r\n" : "") +
      (this.random() < SHARE_OF_RETRIES ? "buckstop-retried: 1\r\n\r\n" : "\r\n")
    );
  }
}
