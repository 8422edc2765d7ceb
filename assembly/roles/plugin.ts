import { Bytes } from "../bytes";
import { Config, Role } from "../config/config";
import { Glance } from "../host/glance";
import { Headers } from "../host/headers";
import { Header, headerNames, REQUEST_MARKS, RESPONSE_MARKS, SIGNS_OF_OUTSIDER } from "../http/names";
import { LinkCounter } from "../link/counter";
import { Dependencies } from "../state/dependencies";
import { Metrics } from "../state/metrics";
import { Sampler } from "../state/rest";
import { reportOwnServices } from "../state/services";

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
  /** Each port has a cluster of its own, so one request may not show every Service. */
  private requestsToAsk: i32 = 16;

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
  }

  get service(): Bytes {
    return Bytes.of(this.config.service);
  }

  discoverServices(): void {
    if (this.requestsToAsk == 0) return;
    this.requestsToAsk--;
    reportOwnServices(this.metrics, this.service);
  }
}
