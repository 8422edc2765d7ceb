import { Role } from "../config/config";
import { GatewayCall } from "./gateway";
import { InboundRequest } from "./inbound";
import { OutboundCall } from "./outbound";
import { Plugin } from "./plugin";
import { RelayCall } from "./relay";
import { Handler } from "./handler";

/** A plugin's streams. Those that have ended are used again, so that a request leaves no garbage. */
export class StreamPool {
  /** Chained through `next`. */
  private spare: Handler | null = null;

  constructor(readonly plugin: Plugin) {}

  take(): Handler {
    const spare = this.spare;
    if (spare == null) return this.create();
    this.spare = spare.next;
    return spare;
  }

  giveBack(stream: Handler): void {
    stream.next = this.spare;
    this.spare = stream;
  }

  empty(): void {
    this.spare = null;
  }

  private create(): Handler {
    const role = this.plugin.config.role;
    if (role == Role.Inbound) return new InboundRequest(this.plugin);
    if (role == Role.Relay) return new RelayCall(this.plugin);
    return role == Role.Gateway ? new GatewayCall(this.plugin) : new OutboundCall(this.plugin);
  }
}
