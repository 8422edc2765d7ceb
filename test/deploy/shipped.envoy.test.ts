import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { check, readInputs } from "../../src/check/index.ts";
import { claimToVetoFilters } from "../../src/filter/envoy-filter.ts";
import { renderEnvoy } from "../../src/deploy/render-envoy.ts";
import { startEnvoy } from "../../src/drill/envoy/process.ts";
import { waitFor } from "../../src/drill/envoy/wait.ts";
import { total } from "../../src/metrics/exposition.ts";
import { modulePath, packagePath } from "../../src/package.ts";
import { send, serve } from "../support/http.ts";
import { trappingModule } from "./trap.ts";

const SHIPPED = readFileSync(packagePath("envoy/envoy.yaml"), "utf8");
const filtersOf = (listener: any) => listener.filter_chains[0].filters[0].typed_config.http_filters;

interface Changes {
  text?: (text: string) => string;
  config?: (config: any) => void;
  module?: string;
}

/** envoy/envoy.yaml on free ports, around an app that fails when its call does. */
async function startService(
  dependencyPort: number,
  { text = (same) => same, config, module = modulePath() }: Changes = {},
) {
  const appPort = await serve(async ({ url, headers: { baggage = "" } }, response) => {
    const { status } = await send(`http://127.0.0.1:${envoy.port("outbound")}${url}`, {
      headers: { baggage },
    });
    response.writeHead(status).end();
  });
  const ports: Record<string, number> = { 8080: appPort, 8081: dependencyPort };
  const bootstrap = parse(
    text(SHIPPED)
      .replace(/(?<=port_value: )\d+/g, (port) => String(ports[port] ?? 0))
      .replaceAll("dist/buckstop.wasm", JSON.stringify(module))
      // The test's end of Envoy's standard output is a socket, which cannot be opened as a file.
      .replace(
        /"@type": \S+StdoutAccessLog/,
        '"@type": type.googleapis.com/envoy.extensions.access_loggers.file.v3.FileAccessLog\n                      path: LOG',
      ),
  );
  for (const listener of bootstrap.static_resources.listeners) listener.enable_reuse_port = false;
  config?.(bootstrap);
  const envoy = await startEnvoy((folder) =>
    JSON.parse(JSON.stringify(bootstrap).replace('"LOG"', JSON.stringify(`${folder}/access.log`))),
  );
  onTestFinished(() => envoy.stop());
  const port = envoy.port("inbound");
  return { envoy, port, get: (path = "/") => send(`http://127.0.0.1:${port}${path}`) };
}

async function startLeaf(status: number) {
  const leaf = { received: 0, port: 0 };
  leaf.port = await serve(({ url = "" }, response) => {
    leaf.received++;
    const claim = /claim=(\w+)/.exec(url)?.[1];
    response
      .writeHead(status, {
        ...(claim && { "x-uber-error-claim": claim }),
        ...(url.includes("sidecar") && { "buckstop-origin": 'owner="x"' }),
      })
      .end();
  });
  return leaf;
}

const enforcing = (text: string) => text.replaceAll('"mode":"observe"', '"mode":"enforce"');

describe("envoy/envoy.yaml", () => {
  test("observes a storm, with labelled metrics and an access log", async () => {
    const leaf = await startLeaf(503);
    const inner = await startService(leaf.port);
    const outer = await startService(inner.port);
    expect((await outer.get("/orders/7")).status).toBe(503);
    expect(leaf.received).toBe(4);

    const metrics = await inner.envoy.metrics();
    const labels = {
      workload: "my-service",
      endpoint: "GET /orders/{id}",
      reason: "passed",
      mode: "observe",
    };
    expect(total(metrics, "buckstop_verdicts_total", labels)).toBe(2);
    expect(metrics.filter(({ name }) => name.includes("__"))).toEqual([]);

    const line = await waitFor(
      "the access log",
      () => /.*\n/.exec(readFileSync(`${inner.envoy.folder}/access.log`, "utf8"))?.[0],
    );
    expect(JSON.parse(line)).toMatchObject({
      verdict: "unclaim",
      reason: "passed",
      origin: expect.stringContaining('owner="dependency"'),
    });
  });

  test("stops that storm once its modes say enforce, and passes check as it runs", async () => {
    const leaf = await startLeaf(503);
    const inner = await startService(leaf.port, { text: enforcing });
    const outer = await startService(inner.port, { text: enforcing });
    expect((await outer.get()).status).toBe(503);
    // The first call to a dependency is lifted, and keeps its retries.
    leaf.received = 0;
    await outer.get();
    expect(leaf.received).toBe(2);

    const { findings, routes } = check(await readInputs([outer.envoy.admin]));
    expect(findings.filter(({ severity }) => severity !== "info")).toEqual([]);
    expect(routes).toMatchObject([
      { retries: 0 },
      { retries: 1, retryOn: ["5xx"], destinations: ["dependency"] },
    ]);
  });

  test("with the router filters of --library-claims, vetoes what a library unclaims, but leaves a sidecar to decide", async () => {
    const leaf = await startLeaf(503);
    const service = await startService(leaf.port, {
      text: enforcing,
      config: ({ static_resources: { listeners } }) => {
        filtersOf(listeners[1]).at(-1).typed_config.upstream_http_filters = claimToVetoFilters();
      },
    });
    const attempts = [];
    for (const path of ["/?claim=false", "/?claim=true", "/", "/?claim=false&sidecar"]) {
      leaf.received = 0;
      await service.get(path);
      attempts.push(leaf.received);
    }
    expect(attempts).toEqual([1, 2, 2, 2]);
  });
});

describe("with a module that traps", () => {
  /** The statuses of requests that are in flight at the trap, and of some that come after it. */
  async function statuses(changes: Changes) {
    const service = await startService((await startLeaf(200)).port, changes);
    const burst = () => Promise.all(Array.from({ length: 8 }, () => service.get()));
    const responses = [...(await burst()), ...(await burst())];
    await waitFor("the trap to be logged", () => service.envoy.log().includes("unreachable"));
    return new Set(responses.map(({ status }) => status));
  }

  const withFilters = (inbound: object[], outbound: object[]) => (config: any) =>
    [inbound, outbound].forEach((filters, index) =>
      filtersOf(config.static_resources.listeners[index]).splice(0, 1, ...filters),
    );

  test.each(["request_headers", "response_headers"] as const)(
    "in %s, envoy/envoy.yaml keeps serving",
    async (callback) => {
      expect(await statuses({ module: trappingModule(callback) })).toEqual(new Set([200]));
    },
  );

  test("the entries of render envoy keep serving", async () => {
    const { inbound, outbound, edge } = renderEnvoy({
      config: { mode: "enforce" },
      modulePath: trappingModule("request_headers"),
    });
    const config = withFilters([...edge.http_filters, ...inbound.http_filters], outbound.http_filters);
    expect(await statuses({ config })).toEqual(new Set([200]));
  });

  test("the filters in the ready EnvoyFilters keep serving", async () => {
    const trap = readFileSync(trappingModule("response_headers"), "base64");
    const manifests = readFileSync(packagePath("envoy/istio/envoyfilter/buckstop.yaml"), "utf8");
    const [inbound, outbound, edge] = parseAllDocuments(
      manifests.replace(/(?<=inline_bytes: ).*/g, trap),
    ).map(
      (document) =>
        document.toJS().spec.configPatches.find(({ applyTo }: any) => applyTo === "EXTENSION_CONFIG").patch
          .value,
    );
    expect(await statuses({ config: withFilters([edge, inbound], [outbound]) })).toEqual(new Set([200]));
  });

  test("the filters of the Compose example keep serving", async () => {
    const module = trappingModule("request_headers");
    const text = readFileSync(packagePath("envoy/compose/b.yaml"), "utf8").replace(
      /(?<=filename: ).*/g,
      JSON.stringify(module),
    );
    const [inbound, outbound] = parse(text).static_resources.listeners.map((listener: any) =>
      filtersOf(listener).slice(0, -1),
    );
    expect(await statuses({ config: withFilters(inbound, outbound) })).toEqual(new Set([200]));
  });

  test("without fail_open, every request fails", async () => {
    const text = (shipped: string) => shipped.replaceAll("fail_open: true", "fail_open: false");
    expect(await statuses({ module: trappingModule("request_headers"), text })).toEqual(new Set([503]));
  });

  test("with failure_policy: FAIL_OPEN instead, some do", async () => {
    const text = (shipped: string) => shipped.replaceAll("fail_open: true", "failure_policy: FAIL_OPEN");
    expect(await statuses({ module: trappingModule("request_headers"), text })).toContain(503);
  });
});
