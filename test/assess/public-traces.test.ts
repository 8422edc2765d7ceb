/** Public files that are not part of the project. docs/assess.md says where they come from. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { assessFiles } from "./support.ts";

const folder = process.env.BUCKSTOP_PUBLIC_TRACES;

describe.skipIf(!folder)("public traces (set BUCKSTOP_PUBLIC_TRACES to their folder)", () => {
  test.each([
    ["uber-crisp-dependency-graph.json", 0, 1238, 0, 4271],
    ["smartthings-install.zipkin.json", 1041, 16, 0, 25],
    ["hotrod.otlp.json", 40, 6, 0, 5],
    ["otel-demo-envoy-timeout.otlp.json", 26, 5, 2, 6],
    ["deathstarbench-media.jaeger.json", 27, 10, 0, 13],
  ])(
    "%s: %i spans, %i services and %i inferred ones, %i edges",
    async (name, spans, traced, inferred, edges) => {
      const { input, graph, services, summary } = await assessFiles([join(folder, name)]);
      expect(input.spans).toBe(spans);
      expect(graph).toMatchObject({ services: traced + inferred, edges });
      expect(services.filter((service) => service.inferred)).toHaveLength(inferred);
      expect(summary.buckstop.radius.max).toBeLessThanOrEqual(3);
    },
  );
});
