import type { Context, Guest, PropertyTree } from "./state.ts";
import { type Route, Stream } from "./stream.ts";

/** A root context: one filter's config, in one VM. */
export class Plugin implements Context {
  readonly id: number;
  /** False if the module refused its config, upon which Envoy would reject the listener. */
  readonly accepted: boolean;
  readonly configuration: string | undefined;

  constructor(
    readonly vm: Guest,
    readonly name: string,
    configuration: string,
  ) {
    this.id = vm.nextContextId();
    vm.run(this, (guest) => guest.proxy_on_context_create(this.id, 0));
    this.configuration = configuration;
    this.accepted = vm.run(this, (guest) => guest.proxy_on_configure(this.id, configuration.length)) !== 0;
    this.configuration = undefined;
  }

  createStream(route: Route = {}): Stream {
    return new Stream(this, route);
  }

  /** Tears the plugin down, as after a config update. */
  delete(): void {
    this.vm.run(this, (guest) => guest.proxy_on_delete(this.id));
  }

  property(path: string): string | undefined {
    let found: PropertyTree[string] = { plugin_name: this.name, xds: { node: this.vm.proxy.options.node } };
    for (const segment of path.split("\0")) found = typeof found === "object" ? found[segment] : undefined;
    return typeof found === "string" ? Buffer.from(found).toString("latin1") : undefined;
  }
}
