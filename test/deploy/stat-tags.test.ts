import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { statTagsChange } from "../../src/deploy/stat-tags.ts";
import { LABELS, statsTags } from "../../src/filter/envoy-filter.ts";
import { buckstop } from "../support/cli.ts";

const ANNOTATION = "sidecar.istio.io/extraStatTags";
const change = (object: object): any => statTagsChange(JSON.stringify(object), "input");
const others = LABELS.filter((label) => label !== "version");

test("the mesh config keeps its own tags, from a file as PowerShell saves it", async () => {
  const text =
    "kind: ConfigMap\r\ndata:\r\n  mesh: |-\r\n    defaultConfig:\r\n      extraStatTags: [tenant, version]\r\n";
  const input = Buffer.from(`\ufeff${text}`, "utf16le");
  expect(parse((await buckstop(["render", "stat-tags", "-"], { input })).stdout)).toEqual({
    meshConfig: { defaultConfig: { extraStatTags: ["tenant", "version", ...others] } },
  });
});

test.each([
  [undefined, LABELS],
  [{ [ANNOTATION]: "", other: "x" }, LABELS],
  [{ [ANNOTATION]: "tenant,version," }, ["tenant", "version", ...others]],
])(
  "a workload with the annotations %j keeps its own, and a second patch changes nothing",
  (annotations, tags) => {
    const patch = change({ kind: "List", items: [{ spec: { template: { metadata: { annotations } } } }] });
    expect(patch).toEqual({
      spec: { template: { metadata: { annotations: { [ANNOTATION]: tags.join(",") } } } },
    });
    expect(change(patch)).toEqual(patch);
  },
);

describe("an EnvoyProxy", () => {
  const patched = (bootstrap?: object) => ({
    ...bootstrap,
    ...change({ kind: "EnvoyProxy", spec: { bootstrap } }).spec.bootstrap,
  });
  const mine = { tag_name: "tenant", fixed_value: "a" };

  test("without a bootstrap merges the tags into the default", () => {
    const { type, value } = patched();
    expect([type, parse(value)]).toEqual(["Merge", { stats_config: { stats_tags: statsTags() } }]);
  });

  test.each([
    ["stats_config", "stats_tags"],
    ["statsConfig", "statsTags"],
  ])("keeps its bootstrap's type, comments and %s", (stats, tags) => {
    const once = patched({ value: `# why\nadmin: {}\n${stats}:\n  ${tags}: [${JSON.stringify(mine)}]\n` });
    expect(once).toEqual({ value: expect.stringContaining("# why") });
    expect(parse(once.value)).toEqual({ admin: {}, [stats]: { [tags]: [mine, ...statsTags()] } });
    expect(patched(once)).toEqual(once);
  });

  test("keeps its JSON patches", () => {
    const patch = { op: "add", path: "/stats_config/stats_tags/-", value: mine };
    const once = patched({ type: "JSONPatch", jsonPatches: [patch] });
    expect(once.jsonPatches).toEqual([mine, ...statsTags()].map((value) => ({ ...patch, value })));
    expect(patched(once)).toEqual(once);
  });
});

// Empty input is what a failed kubectl leaves in the pipe. Our tags alone would replace the user's.
test.each([
  ["", "Got 0 objects"],
  ["kind: Service", "Got Service"],
  ["data: {mesh: ''}\n---\ndata: {mesh: ''}", "Got 2 objects"],
  ["data: {mesh: 'a: ['}", "not YAML"],
])("%j is refused", (text, message) => expect(() => statTagsChange(text, "input")).toThrow(message));
