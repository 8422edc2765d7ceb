import { Bytes } from "../bytes/bytes";
import { Config, Role } from "../config/config";
import { Glance } from "../host/glance";
import { Headers } from "../host/headers";
import { Header, headerNames, REQUEST_MARKS, RESPONSE_MARKS, SIGNS_OF_OUTSIDER } from "../http/names";
import { LinkCounter } from "../link/at-rest";
import { Dependencies } from "../state/dependencies";
import { Metrics } from "../state/metrics";
import { Sampler } from "../state/rest";
import { OwnServices } from "../state/services";

/** One filter, with one config, in one worker's VM. */
export class Plugin {
  /** Callbacks never nest, so one reader serves all streams. */
  readonly headers: Headers;
  readonly requestGlance: Glance;
  readonly responseGlance: Glance;
  readonly sampler: Sampler = new Sampler();
  readonly exemptsRequests: bool;
  readonly dependencies: Dependencies;
  readonly links: LinkCounter;
  readonly services: OwnServices;

  constructor(
    readonly id: u32,
    readonly config: Config,
    readonly metrics: Metrics,
  ) {
    const names = headerNames(config.headerPrefix, config.claimHeader);
    this.headers = new Headers(names);
    let worthReading = REQUEST_MARKS.slice();
    if (config.sendToken) worthReading.push(Header.Baggage);
    // Its callee would take such a call for an outsider's, and withhold the origin.
    if (config.role != Role.Inbound) worthReading = worthReading.concat(SIGNS_OF_OUTSIDER);
    this.requestGlance = new Glance(names, worthReading);
    this.responseGlance = new Glance(names, RESPONSE_MARKS);
    this.exemptsRequests =
      config.role != Role.Outbound && config.exempt.some((rule) => !rule.namesDependency);
    this.dependencies = new Dependencies(config);
    this.links = new LinkCounter(metrics);
    this.services = new OwnServices(config.service, metrics);
  }

  get service(): Bytes {
    return Bytes.of(this.config.service);
  }
}
