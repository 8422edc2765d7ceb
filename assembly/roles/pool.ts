import { Role } from "../config/config";
import { GatewayCall } from "./gateway";
import { InboundRequest } from "./inbound";
import { OutboundCall } from "./outbound";
import { Plugin } from "./plugin";
import { RelayCall } from "./relay";
import { Stream } from "./stream";

/** A plugin's streams. Those that have ended are used again, so that a request leaves no garbage. */
export class StreamPool {
  /** Chained through `next`. */
  private spare: Stream | null = null;

  constructor(readonly plugin: Plugin) {}

  take(): Stream {
    const spare = this.spare;
    if (spare == null) return this.create();
    this.spare = spare.next;
    return spare;
  }

  giveBack(stream: Stream): void {
    stream.next = this.spare;
    this.spare = stream;
  }

  empty(): void {
    this.spare = null;
  }

  private create(): Stream {
    const role = this.plugin.config.role;
    if (role == Role.Inbound) return new InboundRequest(this.plugin);
    if (role == Role.Relay) return new RelayCall(this.plugin);
    return role == Role.Gateway ? new GatewayCall(this.plugin) : new OutboundCall(this.plugin);
  }
}
