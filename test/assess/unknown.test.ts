/** What could not be read is named in every output, and no output takes it for "no retries". */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatAssessment, renderReport } from "../../src/assess/index.ts";
import { scratchFolder } from "../support/cli.ts";
import { assessFiles, span } from "./support.ts";

const HTTP = { tags: { "http.method": "GET" } };
const TRACE = [span("1", undefined, "front", "SERVER"), span("2", "1", "tax", "SERVER", HTTP)];
const route = (attempts) => `apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: tax }
spec:
  hosts: [tax]
  http:
    - route: [{ destination: { host: tax } }]
      retries:
        attempts: ${attempts}
        retryOn: 5xx
`;

function assessFolder(files, options) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries({ "trace.json": TRACE, "route.yaml": route(0), ...files }))
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  return assessFiles([folder], options);
}

const outputsOf = (result) => [formatAssessment(result, 5), renderReport(result)];

test("with everything read, no retries mean no storm", async () => {
  const result = await assessFolder({ "README.md": route("{{ n }}"), Makefile: "all:" }, { appRetries: 0 });
  expect(result.unknown).toEqual([]);
  for (const text of outputsOf(result)) {
    expect(text).toContain("No error is retried, so there is no storm");
    expect(text).not.toMatch(/What is unknown|lower bound/);
  }
});

test.each([
  ["app code", {}, "Retries in app code on 1 edge"],
  ["a template", { "more.yaml": route("{{ .Values.retries }}") }, "more.yaml"],
  ["a file cut short", { "more.json": JSON.stringify(TRACE, null, 1).slice(0, 90) }, "1 skipped record"],
  ["a span without its parent", { "more.json": [span("8", "9", "tax", "SERVER")] }, "no parent"],
  ["a second spelling", { "more.json": [{ parent: "tax.shop", child: "mysql" }] }, "tax = tax.shop"],
  ["a call to nobody", { "more.json": [span("8", "2", "tax", "CLIENT", HTTP)] }, "1 skipped record"],
])("%s is named, and rules out no storm", async (what, files, named) => {
  const result = await assessFolder(files, what === "app code" ? {} : { appRetries: 0 });
  expect(result.summary.today.loadFactor.max).toBe(1);
  expect(result.unknown).toEqual([expect.stringContaining(named)]);
  expect(result.assumptions).toEqual(expect.arrayContaining(result.unknown));
  for (const text of outputsOf(result)) {
    expect(text).toMatch(
      new RegExp(`Whether retries can storm here is unknown[^]*What is unknown[^]*${named}`),
    );
    expect(text).not.toContain("no storm");
  }
});

test("what is known is given as a lower bound, and is not said not to multiply", async () => {
  const files = { "route.yaml": route(2), "more.yaml": route("{{ .Values.retries }}") };
  const result = await assessFolder(files, { appRetries: 0 });
  expect(result.edges).toMatchObject([{ retries: 2, unknown: [expect.stringContaining("more.yaml")] }]);
  expect(result.evidence.withPolicy).toBe(0);
  for (const text of outputsOf(result)) {
    expect(text).toMatch(/sends it at least 3x[^]*figures are lower bounds/);
    expect(text).not.toContain("do not multiply");
  }
});

test("the retries of a route are left out if a patch may take them away", async () => {
  const patches =
    "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\npatches: [{ patch: retries }]";
  const result = await assessFolder({ "route.yaml": route(2), "more.yaml": patches }, { appRetries: 0 });
  expect(result.edges).toMatchObject([{ retries: 0, unknown: [expect.stringContaining("Kustomization")] }]);
  for (const text of outputsOf(result)) {
    expect(text).toContain("The figures leave out up to 2 retries on 1 edge");
    expect(text).not.toContain("no storm");
  }
});
