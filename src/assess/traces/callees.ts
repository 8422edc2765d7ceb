import { hostMatches } from "../../mesh/hosts.ts";
import { nameOfHost, namesOfHost } from "../hosts.ts";
import type { Sidecars } from "./sidecars.ts";
import type { Span } from "./span.ts";

/** Names the service behind a call that left no span of its callee, from the calls that did. */
export class Callees {
  readonly #traced: ReadonlySet<string>;
  readonly #sidecars: Sidecars;
  readonly #answering = new Map<string, Set<string>>();
  readonly #named = new Map<string, string>();

  constructor(traced: ReadonlySet<string>, sidecars: Sidecars) {
    this.#traced = traced;
    this.#sidecars = sidecars;
  }

  learn(spans: Span[]): void {
    const peers = new Map<number, string>();
    for (const { id, shape } of spans) if (shape.kind === "client" && shape.peer) peers.set(id, shape.peer);
    for (const { id, parentId, shape } of peers.size > 0 ? spans : []) {
      const peer = shape.kind === "server" && (peers.get(id) ?? peers.get(parentId));
      // A gateway passes on the calls for other services.
      if (!peer || shape.proxy === "unknown") continue;
      this.#answering.set(peer, (this.#answering.get(peer) ?? new Set<string>()).add(shape.service));
    }
  }

  serviceOf(peer: string): string {
    if (!this.#named.has(peer)) this.#named.set(peer, this.#find(peer));
    return this.#named.get(peer)!;
  }

  #find(peer: string): string {
    const answering = new Set(
      [...(this.#answering.get(peer) ?? [])].map((name) => this.#sidecars.appOf(name)),
    );
    if (answering.size === 1) return [...answering][0]!;
    const exact = namesOfHost(peer).find((name) => this.#traced.has(name));
    if (exact !== undefined) return this.#sidecars.appOf(exact);
    // `cart.shop` for the service `cart`, or the other way round.
    const alike = [...this.#traced].filter((name) => !name.startsWith("*") && hostMatches(name, peer));
    return alike.length === 1 ? this.#sidecars.appOf(alike[0]!) : nameOfHost(peer);
  }
}
