import { isUnnamed } from "../names.ts";
import type { SpanNode } from "./tree.ts";

/**
 * A sidecar often reports under a name of its own (`cart.shop` beside the app's `cart`), and would count
 * as a layer. This learns from the spans next to a sidecar's which app it belongs to.
 */
export class Sidecars {
  readonly #apps = new Map<string, Set<string>>();

  learn(nodes: SpanNode[]): void {
    for (const { shape, parent } of nodes) {
      if (parent?.shape.proxy === "inbound" && !shape.proxy) this.#add(parent.shape.service, shape.service);
      if (shape.proxy === "outbound" && parent && !parent.shape.proxy)
        this.#add(shape.service, parent.shape.service);
    }
  }

  /** The service that a span belongs to. None for a nameless client, or a sidecar whose name several apps share. */
  serviceOf({ shape }: SpanNode): string | undefined {
    if (shape.kind !== "server" && shape.kind !== "consumer" && isUnnamed(shape.service)) return undefined;
    if (!shape.proxy) return shape.service;
    if (shape.waypoint && shape.host === undefined) return undefined;
    return (this.#apps.get(shape.service)?.size ?? 0) > 1 ? undefined : this.appOf(shape.service);
  }

  appOf(name: string): string {
    const apps = this.#apps.get(name);
    return apps?.size === 1 ? [...apps][0]! : name;
  }

  #add(sidecar: string, app: string): void {
    if (isUnnamed(app)) return;
    this.#apps.set(sidecar, (this.#apps.get(sidecar) ?? new Set<string>()).add(app));
  }
}
