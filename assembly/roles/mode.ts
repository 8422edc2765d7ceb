// Under `enforcePercent`, a whole call tree is enforced or observed. Its ids may change from hop to hop, so the
// first sidecar chooses by id, and each tells the next.

import { Config, Mode } from "../config/config";
import { Headers } from "../host/headers";
import { Header } from "../http/names";
import { saysYes } from "../http/request-marks";
import { LinkKeys } from "../link/keys";
import { Link, Trait } from "../link/link";

export function modeOfRequest(config: Config, request: Headers, keys: LinkKeys): Mode {
  if (!config.enforcesInPart || !request.has(Header.Enforce)) return config.modeFor(keys.at(0));
  return saysYes(request, Header.Enforce) ? Mode.Enforce : Mode.Observe;
}

/** For the request's calls to find. */
export function traitOfMode(config: Config, mode: Mode): i32 {
  if (!config.enforcesInPart) return 0;
  return mode == Mode.Enforce ? Trait.Enforced : Trait.Observed;
}

export function modeOfCall(config: Config, link: Link, keys: LinkKeys): Mode {
  if (!config.enforcesInPart) return config.mode;
  if (link.has(Trait.Observed)) return Mode.Observe;
  return link.has(Trait.Enforced) ? Mode.Enforce : config.modeFor(keys.at(0));
}
