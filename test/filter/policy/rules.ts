/** Compiles entry.ts, and gives its numbers names. */
import { fileURLToPath } from "node:url";
import asc from "assemblyscript/asc";

async function compile() {
  let binary = new Uint8Array();
  const { error, stderr } = await asc.main(
    ["entry.ts", "--outFile", "rules.wasm", "--runtime", "stub", "--use", "abort="].concat(
      "--baseDir",
      fileURLToPath(new URL(".", import.meta.url)),
    ),
    { writeFile: (_, contents) => void (binary = new Uint8Array(contents as Uint8Array)) },
  );
  if (error) throw new Error(stderr.toString());
  return new WebAssembly.Module(binary);
}

const MODULE = await compile();

// In the order of their enums.
export const KINDS = ["first", "invited", "likely", "proven"] as const;
const HINTS = ["none", "retry", "later attempt", "no retry"] as const;
const ADMISSIONS = ["allow", "lift", "deny", "answer"] as const;
const OUTCOMES = ["success", "recovered", "failure", "timeout", "unreached", "cancelled"] as const;

export const ADAPTIVE = { retryBucket: true, timeoutGuard: true, lifts: true };

/** The flags are in the order of `setTraits`. */
export const TRAITS = {
  isRead: true,
  isProvable: true,
  mayBeRefused: true,
  isRepeat: false,
  repeatsUnclaimed: false,
  hasPaused: false,
  isOverBudget: false,
  isOverShare: false,
};

export interface Call extends Partial<typeof TRAITS> {
  kind?: (typeof KINDS)[number];
  hint?: (typeof HINTS)[number];
  client?: number;
  url?: number;
  request?: number;
  fingerprint?: number;
}

export interface Ending {
  outcome: (typeof OUTCOMES)[number];
  /** Envoy's. */
  retries?: number;
  status?: number;
  retryAfterMs?: number;
  wasUnclaimed?: boolean;
  isFirm?: boolean;
  hasCallerLeft?: boolean;
}

type Exports = Record<string, (...values: (number | boolean)[]) => number>;

/** The health of one destination, on a clock of its own. */
export class Destination {
  private readonly exports = new WebAssembly.Instance(MODULE).exports;

  constructor({ retryBucket, timeoutGuard, lifts } = ADAPTIVE) {
    this.run("start", retryBucket, timeoutGuard, lifts);
  }

  get retries() {
    return this.run("retries");
  }

  get lifts() {
    return this.run("lifts");
  }

  isDown(client = 0) {
    return this.run("isDown", client) === 1;
  }

  wait(milliseconds: number): this {
    this.run("wait", milliseconds);
    return this;
  }

  holding(retries: number, lifts = 5): this {
    this.run("setBalances", retries, lifts);
    return this;
  }

  admit(call: Call = {}) {
    return ADMISSIONS[this.run("admitCall", this.newCall(call))]!;
  }

  /** Whether all of the module's memory is the same after `admit` as before. */
  isUnchangedByAdmit(call: Call) {
    const address = this.newCall(call);
    const memory = Buffer.from((this.exports.memory as WebAssembly.Memory).buffer);
    const before = Buffer.from(memory);
    this.run("admitCall", address);
    return memory.equals(before);
  }

  /** Sends a call, whatever `admit` would say, and returns the two ways to end it. */
  send(call: Call = {}, admission: (typeof ADMISSIONS)[number] = "allow") {
    const address = this.newCall(call);
    this.run("send", address, ADMISSIONS.indexOf(admission));
    return {
      withdraw: () => void this.run("withdraw", address),
      end: (ending: Ending) => {
        const { outcome, retries = 0, hasCallerLeft = false } = ending;
        this.run("end", address, OUTCOMES.indexOf(outcome), this.newFault(ending), retries, hasCallerLeft);
      },
    };
  }

  /** Calls one after another, which each take some time and end alike. */
  play(count: number, ending: Ending, milliseconds = 20, call: Call = {}): this {
    for (let played = 0; played < count; played++) {
      const sent = this.send(call);
      this.wait(milliseconds);
      sent.end(ending);
    }
    return this;
  }

  /** With no ending, the try has only begun. */
  noteTry(call: Call, ending?: Ending): this {
    this.run("noteTry", this.newCall(call), ending ? this.newFault(ending) : 0);
    return this;
  }

  kindOf(call: Call, hasIds = true) {
    return KINDS[this.run("recognise", this.newCall(call), hasIds)]!;
  }

  private newCall({
    kind = "first",
    hint = "none",
    client = 0,
    url = 1,
    request = 0,
    fingerprint = 0,
    ...traits
  }: Call) {
    const address = this.run(
      "newCall",
      KINDS.indexOf(kind),
      HINTS.indexOf(hint),
      client,
      url,
      request,
      fingerprint,
    );
    this.run("setTraits", address, ...Object.values({ ...TRAITS, ...traits }));
    return address;
  }

  private newFault({
    outcome,
    status = 503,
    retryAfterMs = 0,
    wasUnclaimed = false,
    isFirm = false,
  }: Ending) {
    if (outcome === "success") return 0;
    return this.run("newFault", outcome === "cancelled" ? 0 : status, retryAfterMs, wasUnclaimed, isFirm);
  }

  private run(name: string, ...values: (number | boolean)[]) {
    return (this.exports as Exports)[name]!(...values);
  }
}
