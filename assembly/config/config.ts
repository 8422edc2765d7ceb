import { Bytes, matchesPattern, mix } from "../bytes";
import { Switches } from "../policy/admit";
import { Naming } from "../policy/naming";
import { FailureSet } from "../policy/outcome";
import { Share } from "../policy/scores";
import { Time } from "../policy/time";

export const enum Role {
  Inbound,
  Outbound,
  Gateway,
  Unknown,
  // These numbers are part of a stored key, so a new role comes last.
  Relay,
}
export const ROLE_NAMES: StaticArray<string> = ["inbound", "outbound", "edge", "unknown", "relay"];

export const enum Mode {
  Off,
  Observe,
  Enforce,
  Inert,
}
export const MODE_NAMES: StaticArray<string> = ["off", "observe", "enforce", "inert"];

export const enum Preset {
  Ownership,
  Adaptive,
  Uber,
}

export const enum Absorb {
  Never,
  Marked,
  Repeats,
}

export const NO_BUDGET: f64 = -1;

/** An entry of `exempt` or `pins`. An empty pattern was not given, and matches anything. */
export class Rule {
  endpoint: string = "";
  path: string = "";
  method: string = "";
  dependency: string = "";
  isFailClose: bool = false;

  get namesRequest(): bool {
    return this.endpoint.length + this.path.length + this.method.length > 0;
  }

  get namesDependency(): bool {
    return this.dependency.length > 0;
  }

  matchesDependency(name: Bytes): bool {
    return !this.namesDependency || matchesPattern(this.dependency, name);
  }
}

/** docs/config.md explains each key. The defaults are in parse.ts. */
export class Config {
  role: Role = Role.Unknown;
  mode: Mode = Mode.Inert;
  enforcePercent: f64 = 0;
  service: string = "";
  failures: FailureSet = new FailureSet();
  exempt: Rule[] = [];
  pins: Rule[] = [];
  external: string[] = [];
  budgetPercent: f64 = NO_BUDGET;
  ownership: bool = false;
  switches: Switches = new Switches();
  rest: bool = false;
  blameAbove: Share = 0;
  calmBelow: Share = 0;
  handUpUnreached: bool = false;
  linkByTime: bool = false;
  linkWindow: Time = 0;
  sendToken: bool = false;
  naming: Naming = new Naming();
  countAppRetries: bool = false;
  sendStopSignals: bool = false;
  obeyStopSignals: bool = false;
  absorb: Absorb = Absorb.Never;
  claimHeader: string = "";
  headerPrefix: string = "";

  get enforcesInPart(): bool {
    return this.mode == Mode.Enforce && this.enforcePercent < 100;
  }

  /** The same in every sidecar for one key, so that a whole call tree is in or out. 0 is no key. */
  modeFor(key: u64): Mode {
    if (!this.enforcesInPart) return this.mode;
    return key != 0 && <f64>(mix(key) % 10_000) < this.enforcePercent * 100 ? Mode.Enforce : Mode.Observe;
  }

  exemptsDependency(name: Bytes): bool {
    for (let i = 0; i < this.exempt.length; i++) {
      if (!this.exempt[i].namesRequest && this.exempt[i].matchesDependency(name)) return true;
    }
    return false;
  }

  isExternal(name: Bytes): bool {
    for (let i = 0; i < this.external.length; i++) if (matchesPattern(this.external[i], name)) return true;
    return false;
  }
}
