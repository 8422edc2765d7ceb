import { Config } from "../config/config";
import { Headers } from "../host/headers";
import { headerNames } from "../http/names";
import { Dependencies } from "../state/dependencies";
import { Metrics } from "../state/metrics";
import { OwnServices } from "../state/services";
import { LinkCounter } from "./links";

/** One filter, with one config, in one worker's VM. */
export class Plugin {
  /** Callbacks never nest, so one reader serves all streams. */
  readonly headers: Headers;
  readonly dependencies: Dependencies;
  readonly links: LinkCounter;
  readonly services: OwnServices;

  constructor(
    readonly id: u32,
    readonly config: Config,
    readonly metrics: Metrics,
  ) {
    this.headers = new Headers(headerNames(config.headerPrefix, config.claimHeader));
    this.dependencies = new Dependencies(config);
    this.links = new LinkCounter(metrics);
    this.services = new OwnServices(config.service, metrics);
  }
}
