import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { RULES } from "../../src/check/finding.ts";
import { check, readInputs } from "../../src/check/index.ts";
import { formatReport } from "../../src/check/format.ts";
import { toYaml } from "../../src/deploy/yaml-output.ts";
import { UserError } from "../../src/errors.ts";
import { packagePath } from "../../src/package.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";
import { serve } from "../support/http.ts";
import { checked, FILTERS, patch, rendered, WASM_PLUGIN } from "./samples.ts";

const SERVICE = `apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: cart, namespace: shop }
spec:
  hosts: [cart]
  http:
    - route: [{ destination: { host: cart } }]
      retries:
        attempts: 3
        retryOn: 5xx,envoy-ratelimited
`;
const PARSED = parse(SERVICE);

function folderWith(files: Record<string, string | Buffer>) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

const checkFile = async (content: string | Buffer) =>
  check(await readInputs([join(folderWith({ input: content }), "input")]));

describe("a manifest reads the same", () => {
  test.each<[string, string | Buffer]>([
    [
      "among Helm's empty documents",
      `---\n# Source: empty.yaml\n---\n\n---\n# Source: cart.yaml\n${SERVICE}---\n`,
    ],
    ["in a kubectl list", toYaml({ apiVersion: "v1", kind: "List", items: [PARSED] })],
    [
      "in a list from the API, whose items have no kind",
      JSON.stringify({ kind: "VirtualServiceList", items: [{ ...PARSED, kind: undefined }] }),
    ],
    ["as JSON", JSON.stringify(PARSED, null, "\t")],
    ["in a JSON array", JSON.stringify([PARSED])],
    [
      "with an anchor and a merge",
      `x-base: &base { attempts: 3 }\n${SERVICE.replace("attempts: 3", "<<: *base")}`,
    ],
    ["with a BOM and CRLF", `\ufeff${SERVICE.replaceAll("\n", "\r\n")}`],
    ["in UTF-16", Buffer.from(`\ufeff${SERVICE.replaceAll("\n", "\r\n")}`, "utf16le")],
  ])("%s", async (_, content) => {
    const { findings, routes } = await checkFile(content);
    expect(routes[0]).toMatchObject({
      route: "VirtualService shop/cart http[0]",
      retries: 3,
      retryOn: ["5xx", "envoy-ratelimited"],
    });
    expect(findings.map(({ rule }) => rule)).toEqual(["retry-on-ratelimited", "not-installed"]);
  });
});

test("a folder's manifests are checked together, and its other files passed over", async () => {
  const [inbound, outbound] = rendered(WASM_PLUGIN).split("---\n");
  const folder = folderWith({
    "in.yaml": inbound!,
    "out.yml": outbound!,
    "values.yaml": "mode: fast",
    "package.json": "{}",
    "notes.txt": "{",
    "play.yml": "role: webserver",
    "settings.json": '{"a": [1 /* or 2 */}',
    "template.yaml": `{{- if .Values.cart }}\n${SERVICE}{{- end }}\n`,
    "template-that-parses.yaml": SERVICE.replace("3", "{{ .Values.retries }}"),
  });
  const { findings, read, passedOver } = check(await readInputs([folder]));
  expect(findings.filter(({ severity }) => severity !== "info")).toEqual([]);
  expect(read.map(({ source, kind }) => `${basename(source)} ${kind}`)).toEqual([
    "in.yaml WasmPlugin",
    "out.yml WasmPlugin",
  ]);
  expect(passedOver.map(({ what, reason }) => `${basename(what)}: ${reason.split(",")[0]}`)).toEqual([
    "package.json: not of a kind that check reads",
    "play.yml: not of a kind that check reads",
    "settings.json: not YAML or JSON",
    "template-that-parses.yaml: a template",
    "template.yaml: a template",
    "values.yaml: not of a kind that check reads",
  ]);
});

describe("a misspelt object is named:", () => {
  test.each([
    ["kind: VirtualService", "kind: virtualService", "Write VirtualService."],
    ["kind: VirtualService", "kind: VirtualServices", "Write VirtualService."],
    ["networking.istio.io", "network.istio.io", "Use the group networking.istio.io."],
    [/networking[^]*Service/, "apps/v1\nkind: Deploymnet", "Write Deployment."],
  ])("%s as %j", (old, typo, fix) => {
    expect(checked(SERVICE.replace(old, typo)).findings[0]).toMatchObject({
      rule: "unknown-kind",
      severity: "warning",
      fix,
    });
  });

  test("one without a kind", () => {
    expect(checked(SERVICE, SERVICE.replace("kind:", "Kind:")).findings[0]).toMatchObject({
      rule: "unreadable",
      place: { line: 12 },
    });
  });
});

test.each([
  ["gateway.networking.k8s.io/v1", "TCPRoute", "TCPRoute"],
  ["v1", "Service", "Service"],
  ["mesh.example/v1", "VirtualService", "VirtualService.mesh.example"],
])("%s %s is passed over by name, and is no mistake", (apiVersion, kind, what) => {
  const { findings, passedOver } = checked(toYaml({ ...PARSED, apiVersion, kind }));
  expect(findings).toMatchObject([{ rule: "not-installed" }]);
  expect(passedOver[0]).toMatchObject({ what });
});

test.each([
  ['{"role": "edge"}', "No findings."],
  [FILTERS, "No findings in what was read."],
  ["kind: List\nitems: []", "Nothing was checked."],
])("the last line claims no more than was checked (%#)", (text, line) => {
  expect(formatReport(checked(text)).split("\n").at(-1)).toBe(line);
});

test("a patch that sets retries is said to be left out of the table", () => {
  expect(formatReport(checked(FILTERS, patch("HTTP_ROUTE", { route: { retry_policy: {} } })))).toContain(
    "Passed over retries of EnvoyFilter shop/other",
  );
});

describe("a filter config", () => {
  test("is known for one with every key misspelt", () => {
    const { findings } = checked('{"rol": "edge", "mod": "off"}');
    expect(findings.map(({ place }) => place.path)).toEqual(["rol", "mod", ""]);
  });

  test.each(['{"role": "edge"}', "role: edge\nmode: enforce\n"])("%j is clean", async (text) => {
    expect((await checkFile(text)).findings).toEqual([]);
  });

  test.each([
    ['{\n"role": "edge",\n"mdoe": "off"\n}', 'did you mean "mode"', 3],
    ['{"mode": "off"}', "role", 1],
    ['{"role": "edge",}', "", 1],
  ])("%j gets the module's own verdict", async (text, message, line) => {
    expect((await checkFile(text)).findings).toMatchObject([
      { rule: "bad-config", message: expect.stringContaining(message), place: { line } },
    ]);
  });
});

describe("unreadable input is named, with its cause", () => {
  const bomb = Array.from(
    { length: 9 },
    (_, level) => `l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`)}]`,
  );
  test.each([
    ["nothing", "", "input: nothing to check"],
    ["prose", "Error from server (Forbidden)", "input: nothing to check"],
    [
      "another program's JSON",
      '{"name": "cart", "node": "a", "ports": [80]}',
      "not of a kind that check reads",
    ],
    ["a dashboard", '{"title": "Carts", "panels": [{"id": 1}]}', "not of a kind that check reads"],
    ["deep JSON with a key of ours", `{"mode": ${'{"a": ['.repeat(20)}${"]}".repeat(20)}}`, "not of a kind"],
    [
      "a dump in a wrapper",
      '{"shop": {"front": {"configs": [{}]}}}',
      "If shop.front.configs is from a config dump",
    ],
    ["a template", `{{- if .Values.on }}\n${SERVICE}`, "must be rendered first"],
    ["a template that parses", SERVICE.replace("3", "{{ .Values.retries }}"), "must be rendered first"],
    ["broken YAML", "kind: Pod\nspec:\n  a: [1\nb: 2\n", /^input:4: not YAML or JSON/],
    ["broken YAML after such a space in a text", "a: |\n  \u00a0x\nb:\n\tc: 1\n", /^input:4: .* Tabs/],
    ["a dump that was cut short", '{"configs": [{"@type": "x",', /^input:1: not YAML or JSON/],
    ["a part of a dump", '{"configs": [{"@type": "x"}]}', "only a part of a config dump"],
    ["aliases that multiply", ["l0: &l0 x", ...bomb].join("\n"), /alias/],
    ["an anchor that holds itself", "kind: List\nitems: &loop [*loop]", "nested deeper"],
    ["deep JSON", "[".repeat(50_000) + "]".repeat(50_000), "nested deeper"],
    ["too much YAML", "a: b\n".repeat(4_000_000), "limit of 16 MiB"],
  ])("%s", (_, text, message) => {
    expect(() => checked(text)).toThrow(UserError);
    expect(() => checked(text)).toThrow(message);
  });

  test("a port that is not the admin's", async () => {
    const port = await serve((_request, response) => response.writeHead(404).end());
    await expect(readInputs([`127.0.0.1:${port}`])).rejects.toThrow("/config_dump: answered 404");
  });
});

test("no-break spaces in a ConfigMap's text are no mistake", () => {
  const notes =
    "kind: ConfigMap\nmetadata: { name: notes }\ndata:\n  notes: |\n    \u00a0indented:\u00a0text\n";
  expect(checked(`${SERVICE}---\n${notes}`).findings).toEqual(checked(SERVICE).findings);
});

test("any value in any field gives a report or a clear error", () => {
  const manifests = parseAllDocuments(rendered(WASM_PLUGIN) + `---\n${SERVICE}`).map((document) =>
    document.toJS(),
  );
  const samples = [manifests, parse(readFileSync(packagePath("envoy/envoy.yaml"), "utf8"))].map((sample) =>
    JSON.stringify(sample),
  );
  const property = fc.property(
    fc.constantFrom(...samples),
    fc.nat(150),
    fc.jsonValue({ maxDepth: 2 }),
    (sample, position, value) => {
      let seen = 0;
      const text = JSON.stringify(JSON.parse(sample), (_key, old) => (seen++ === position ? value : old));
      try {
        expect(formatReport(checked(text))).toMatch(/\.$/);
      } catch (error) {
        expect(error).toBeInstanceOf(UserError);
      }
    },
  );
  fc.assert(property, { seed: 6, numRuns: 150 });
});

describe("the command", () => {
  test("exits with 1 on a finding that matters, and shows its place, its fix and no control characters", async () => {
    const { code, stdout } = await buckstop(["check"], {
      input: SERVICE.replace("name: cart", 'name: "\\e[2Jcart"'),
    });
    expect(code).toBe(1);
    expect(stdout).toContain("error retry-on-ratelimited: standard input:10 (spec.http[0].retries.retryOn)");
    expect(stdout).toContain("Fix: Take envoy-ratelimited out");
    expect(stdout).toMatch(/shop\/\\u001b\[2Jcart http\[0\] +3 +5xx,envoy-ratelimited +- +route +HTTP/);
  });

  test("exits with 0 when only notes are left", async () => {
    const { code, stdout } = await buckstop(["check", "-", "--json", "--ignore", "retry-on-ratelimited"], {
      input: SERVICE,
    });
    expect(code).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      version: 1,
      ignored: 1,
      findings: [{ severity: "info" }],
      routes: [{ retries: 3 }, { from: "Istio default" }],
    });
  });

  test("reports on a folder in spite of a broken manifest, names it, and exits with 2", async () => {
    const { code, stdout } = await buckstop([
      "check",
      folderWith({ "a.yaml": SERVICE, "b.yaml": `${SERVICE}[` }),
    ]);
    expect(code).toBe(2);
    expect(stdout).toMatch(/VirtualService shop\/cart http\[0\][^]*error unreadable: .*b\.yaml/);
  });

  test("exits with 2 when it cannot read", async () => {
    expect(await buckstop(["check", "missing.yaml"])).toEqual({
      code: 2,
      stdout: "",
      stderr: "buckstop: missing.yaml: no such file or folder\n",
    });
  });
});

test("docs/check.md has a row for every rule", () => {
  const rows = readFileSync(packagePath("docs/check.md"), "utf8").matchAll(
    /^\| `([a-z-]+)` +\| (?:error|warning|info)/gm,
  );
  expect([...rows].map(([, rule]) => rule)).toEqual(RULES);
});
