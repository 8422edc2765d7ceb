/** Real apps in a row, each behind a sidecar, with a leaf at the end. */
import { setTimeout as sleep } from "node:timers/promises";
import { inject } from "vitest";
import type { Envoy } from "../../src/drill/envoy/process.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { socketAddress } from "../../src/filter/listener.ts";
import { Leaf } from "./leaf.ts";
import { startSidecar } from "./sidecar.ts";
import { type Answer, askOverGrpc, askOverHttp, type Method } from "./user.ts";

const APPS = {
  urllib3: "python",
  tenacity: "python",
  botocore: "python",
  "go-retryablehttp": "go",
  "grpc-go": "grpc",
  got: "node",
  "axios-retry": "node",
  resilience4j: "java",
} as const;

export type Library = keyof typeof APPS;

export const REQUESTS_A_SECOND = 10;

export interface ChainOptions {
  /** From the first app to the last. */
  libraries: Library[];
  hasFilter: boolean;
  isTraced?: boolean;
  method?: Method;
  /** After which each app gives up on a try. */
  timeoutSeconds?: number;
  /** Leaves the leaf without a sidecar, like a service outside the mesh. */
  isLeafOutside?: boolean;
}

export type Chain = Awaited<ReturnType<typeof startChain>>;

export async function startChain(options: ChainOptions) {
  const { libraries, hasFilter, isTraced, method = "GET", timeoutSeconds = 300, isLeafOutside } = options;
  const isGrpc = libraries.includes("grpc-go");
  const ports = inject("appPorts")[isTraced ? "traced" : hasFilter ? "untraced" : "control"];
  const leaf = new Leaf(isGrpc);

  const sidecars: Envoy[] = [];
  if (!isLeafOutside)
    sidecars.push(await startSidecar({ name: "leaf", hasFilter, isGrpc, app: leaf.address }));
  for (const library of libraries.toReversed()) {
    const sidecar = await startSidecar({
      name: `${library}-${sidecars.length}`,
      hasFilter,
      isGrpc,
      app: socketAddress(ports[APPS[library]]),
      next: sidecars[0] ? socketAddress(sidecars[0].port("inbound")) : leaf.address,
      tell: { "app-library": library, "app-timeout": String(timeoutSeconds) },
    });
    sidecars.unshift(sidecar);
  }

  const port = sidecars[0]!.port("inbound");
  let requests = 0;
  const ask = () => (requests++, isGrpc ? askOverGrpc(port) : askOverHttp(port, method, requests));
  // A library's first call loads its code, which can take longer than a timeout.
  await waitFor("the chain to serve", async () => (await ask()).isServed);

  return {
    leaf,
    requests: () => requests,

    /** Sends requests at a steady rate, whether or not the earlier ones have been answered. */
    async send(count: number, rate = REQUESTS_A_SECOND): Promise<Answer[]> {
      const start = performance.now();
      const answers = [];
      for (let sent = 0; sent < count; sent++) {
        await sleep(Math.max(0, start + (1000 * sent) / rate - performance.now()));
        answers.push(ask());
      }
      return Promise.all(answers);
    },

    /** Counts also while the leaf itself is away. */
    async attemptsAtLeafSidecar() {
      const stats = await sidecars.at(-1)!.stats(String.raw`^http\.inbound\.downstream_rq_total$`);
      return Object.values(stats)[0]!;
    },

    async stop() {
      await Promise.all(sidecars.map((sidecar) => sidecar.stop()));
      leaf.remove();
    },
  };
}
