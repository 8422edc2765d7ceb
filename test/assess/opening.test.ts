import { expect, test } from "vitest";
import { assess, formatAssessment } from "../../src/assess/index.ts";
import { assessContent, assessFiles, dependencyList, fixture, span, studyOf } from "./support.ts";

test("a root's row describes one outage, though another brings more load", () => {
  const calls = (path: string, retries: number) =>
    [...path].slice(1).map((to, at) => ({ from: path[at], to, retries }));
  const result = assess(studyOf([...calls("rabc", 1), ...calls("rxy", 4)]));
  expect(result.roots).toMatchObject([
    {
      today: { radius: 3, loadFactor: 25 },
      outage: { service: "c", today: { radius: 3, loadFactor: 8 }, buckstop: { radius: 1, loadFactor: 2 } },
    },
  ]);
  const text = formatAssessment(result, 5);
  expect(text).toMatch(/^r +3 +1 +8x +1.1x +c$/m);
  expect(text).toMatch(/^If y fails, 2 layers of retries send it at least 25x/);
});

test.each([
  ["a>b b>c", 0, /^No error is retried with the retries assumed here/],
  ["a>b a>c", 1, /^Retries do not multiply .* sends it 2x/],
])("%s with %i retries is not sold as a storm", async (edges, retries, conclusion) => {
  expect(formatAssessment(await assessContent(dependencyList(edges), { retries, appRetries: 0 }), 5)).toMatch(
    conclusion,
  );
});

test("the opening dates the report and the traces, and says how little they show", async () => {
  const on = (day: number) => ({ timestamp: Date.UTC(2026, 2, day) * 1000 });
  const failing = (traceId) => [
    span("1", undefined, "a", "SERVER", { traceId, ...on(1) }),
    span("2", "1", "b", "SERVER", { traceId, tags: { error: "" }, ...on(3) }),
    span("3", "1", "c", "SERVER", { traceId }),
  ];
  const result = await assessContent([..."12345"].flatMap(failing));
  expect(result.evidence).toEqual({ edges: 2, withErrors: 1, withPolicy: 0 });
  expect(formatAssessment(result, 5, new Date("2026-04-05"))).toMatch(
    /Assessed on 2026-04-05 from .* \(zipkin\)\.\n.* 5 traces of 2026-03-01 to 2026-03-03[^]*Only 5 traces[^]*on 1 of 2 edges \(50%\)/,
  );
});

test("manifests count as evidence of the policy", async () => {
  const { evidence } = await assessFiles([fixture("shop.prom"), fixture("shop.routes.yaml")]);
  expect(evidence).toEqual({ edges: 2, withErrors: 0, withPolicy: 2 });
});
