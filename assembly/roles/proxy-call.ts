// What a gateway and a relay share: with no app behind them, a request and its call are one stream.

import { Headers } from "../host/headers";
import { attemptCount } from "../host/properties";
import { Target } from "../http/target";
import { Call } from "./call";
import { exemptsRequest } from "./rules";

export abstract class ProxyCall extends Call {
  private isRequestExempt: bool = false;

  protected open(request: Headers, target: Target): void {
    this.prepare();
    this.isRequestExempt = exemptsRequest(this.plugin.config, target);
    this.findDependency(request);
  }

  protected get isExempt(): bool {
    return this.isRequestExempt || this.dependency.isExempt;
  }

  protected succeed(): void {
    if (this.weight == 0 || this.isExempt) return;
    const attempts = attemptCount();
    this.learnSuccess(attempts);
    this.countSuccess(false, attempts);
  }

  protected abandon(): void {
    if (this.weight == 0) this.findDependencyLate();
    if (!this.isExempt) this.countCancelled();
  }
}
