import { Config } from "../config/config";
import { Glance } from "../host/glance";
import { Headers } from "../host/headers";
import { headerNames, namesWorthReading } from "../http/names";
import { Dependencies } from "../state/dependencies";
import { Metrics } from "../state/metrics";
import { OwnServices } from "../state/services";
import { LinkCounter } from "./links";

/** One filter, with one config, in one worker's VM. */
export class Plugin {
  /** Callbacks never nest, so one reader serves all streams. */
  readonly headers: Headers;
  readonly glance: Glance;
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
    this.glance = new Glance(namesWorthReading(names));
    this.exemptsRequests = config.exempt.some((rule) => !rule.namesDependency);
    this.dependencies = new Dependencies(config);
    this.links = new LinkCounter(metrics);
    this.services = new OwnServices(config.service, metrics);
  }
}
