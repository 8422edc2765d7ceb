/**
 * Public files that are not part of the project, all under Apache-2.0:
 * - Uber's graph: the Jaeger authors, `DependencyGraph/sample_data/large.json` in jaegertracing/jaeger-ui
 * - SmartThings: SmartThings and the OpenZipkin authors, `zipkin-lens/testdata` in openzipkin/zipkin
 * - HotROD and the OpenTelemetry demo: the Jaeger authors, test data of jaegertracing/jaeger
 * - DeathStarBench: the TraceWeaver authors, Sachin-A/TraceWeaver
 */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { assessFiles } from "./support.ts";

const folder = process.env.BUCKSTOP_PUBLIC_TRACES;

describe.skipIf(!folder)("public traces (set BUCKSTOP_PUBLIC_TRACES to their folder)", () => {
  test.each([
    ["uber-crisp-dependency-graph.json", 0, 1238, 0, 4271, 86],
    ["smartthings-install.zipkin.json", 1041, 16, 1, 26, 6],
    ["hotrod.otlp.json", 40, 6, 0, 5, 1],
    ["otel-demo-envoy-timeout.otlp.json", 26, 5, 2, 6, 3],
    ["deathstarbench-media.jaeger.json", 27, 10, 0, 13, 3],
  ])(
    "%s: %i spans, %i services and %i inferred ones, %i edges, a radius of %i",
    async (name, spans, traced, inferred, edges, radius) => {
      const { input, graph, services, summary } = await assessFiles([join(folder, name)]);
      expect(input.spans).toBe(spans);
      expect(graph).toMatchObject({ services: traced + inferred, edges });
      expect(services.filter((service) => service.inferred)).toHaveLength(inferred);
      expect(summary.today.radius.max).toBe(radius);
    },
  );
});
