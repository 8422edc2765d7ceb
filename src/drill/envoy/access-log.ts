import { open } from "node:fs/promises";
import type { Role } from "../../filter/envoy-filter.ts";
import { fileAccessLog } from "../../filter/listener.ts";
import { IDENTITY_HEADER } from "../workload/identity.ts";
import { hiddenValue } from "./hidden-headers.ts";

/** One request or call, as a drill's Envoy logs it. What Envoy did not know is null or absent. */
export interface AccessLogEntry {
  role: Role;
  /** The `drill-request` header. */
  identity?: string | null;
  path: string;
  cluster?: string | null;
  status: number;
  flags: string;
  attempts?: number | null;
  verdict?: string | null;
  reason?: string | null;
  origin?: string | null;
}

/** An entry of a listener's `access_log`. */
export function accessLog(path: string, role: Role, withIdentity = false): object {
  const fields: { [Key in keyof AccessLogEntry]?: string } = {
    role,
    ...(withIdentity && { identity: hiddenValue(IDENTITY_HEADER) }),
    path: "%REQ(:PATH)%",
    cluster: "%UPSTREAM_CLUSTER%",
    status: "%RESPONSE_CODE%",
    flags: "%RESPONSE_FLAGS%",
    attempts: "%UPSTREAM_REQUEST_ATTEMPT_COUNT%",
    verdict: "%FILTER_STATE(wasm.buckstop.verdict:PLAIN)%",
    reason: "%FILTER_STATE(wasm.buckstop.reason:PLAIN)%",
    origin: "%FILTER_STATE(wasm.buckstop.origin:PLAIN)%",
  };
  return fileAccessLog(path, fields);
}

/** Follows a log that Envoy is still writing. */
export class AccessLogReader {
  /** How many entries have been read. */
  count = 0;
  #offset = 0;

  constructor(private readonly path: string) {}

  /** Visits the entries that are new since the last call. A line that is half written waits for the next. */
  async readOn(visit: (entry: AccessLogEntry) => void): Promise<void> {
    const file = await open(this.path);
    const input = file.createReadStream({ start: this.#offset, encoding: "latin1" });
    let rest = "";
    for await (const chunk of input as AsyncIterable<string>) {
      const lines = (rest + chunk).split("\n");
      rest = lines.pop()!;
      for (const line of lines) {
        this.#offset += line.length + 1;
        this.count++;
        visit(JSON.parse(line) as AccessLogEntry);
      }
    }
  }
}
