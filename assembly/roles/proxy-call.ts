// What a gateway and a relay share: with no app behind them, a request and its call are one stream.

import { Headers, Section } from "../host/headers";
import { attemptCount } from "../host/properties";
import { Header } from "../http/names";
import { hasRequestMarks } from "../http/request-marks";
import { Target } from "../http/target";
import { hasOurMember } from "../link/baggage";
import { Call } from "./call";
import { exemptsRequest } from "./rules";

export abstract class ProxyCall extends Call {
  private isRequestExempt: bool = false;

  protected canRest(request: Headers): bool {
    if (!request.read(Section.RequestHeaders) || request.get(Header.Method).is("CONNECT")) return false;
    return !hasRequestMarks(request) && !hasOurMember(request);
  }

  protected open(request: Headers, target: Target): void {
    this.prepare();
    this.countRequest();
    this.isRequestExempt = exemptsRequest(this.plugin.config, target);
    if (this.weight > 0) this.findDependency(request);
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
    this.findDependencyLate();
    if (!this.isExempt) this.countCancelled();
  }
}
