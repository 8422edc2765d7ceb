import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { loadOverrides } from "../../src/deploy/overrides.ts";
import { type Installation, targetsOf } from "../../src/deploy/targets.ts";
import { parseSelector, selects } from "../../src/mesh/labels.ts";
import { modulePath } from "../../src/package.ts";
import { fileWith } from "./support.ts";

const MODULE = readFileSync(modulePath());
const OBSERVE = { mode: "observe" } as const;
const BASE: Installation = {
  name: "buckstop",
  namespace: "istio-system",
  config: OBSERVE,
  selector: parseSelector("buckstop=enabled"),
  gatewaySelector: parseSelector("buckstop=edge"),
  relaySelector: parseSelector("buckstop=relay"),
};
const entries = (...names: string[]) => new Map(names.map((name) => [name, OBSERVE]));

test.each([
  ["buckstop=enabled", ["buckstop-inbound", "buckstop-outbound"]],
  ["buckstop=cart,app=cart", ["buckstop-cart-inbound", "buckstop-cart-outbound"]],
  ["buckstop=edge", ["buckstop-edge"]],
  ["buckstop=relay", ["buckstop-relay"]],
  ["app=cart", []],
])("a pod with %s is selected by %j alone", (labels, names) => {
  const targets = targetsOf({ ...BASE, overrides: entries("cart", "stock") }, "wasmplugin").filter(
    ({ selector }) => selects(new Map(Object.entries(selector!)), parseSelector(labels)),
  );
  expect(targets.map(({ metadata }) => metadata.name)).toEqual(names);
});

test.each([
  ["filter=on", { filter: "cart" }],
  ["tier=web,buckstop=on", { tier: "web", buckstop: "cart" }],
])("under the selector %s, an override selects %j", (text, selector) => {
  const targets = targetsOf(
    { ...BASE, selector: parseSelector(text), overrides: entries("cart") },
    "envoyfilter",
  );
  expect(targets.at(-1)?.selector).toEqual(selector);
});

test.each<[string, Partial<Installation>]>([
  ['override "enabled"', { overrides: entries("enabled") }],
  ['override "edge"', { overrides: entries("edge") }],
  ['override "relay"', { overrides: entries("relay") }],
  ['Name one of them "buckstop"', { overrides: entries("cart"), selector: parseSelector("a=b,c=d") }],
  ["would run two roles", { relaySelector: parseSelector("buckstop=edge,tier=inner") }],
  ["would run the outbound role", { relaySelector: parseSelector("buckstop=enabled,tier=inner") }],
])("an overlap is refused: %s", (message, changes) => {
  expect(() => targetsOf({ ...BASE, ...changes }, "wasmplugin")).toThrow(message);
});

test("a revision labels every object and renames none, so that adding it leaves no second set", () => {
  const [all, one] = [undefined, "canary"].map((revision) =>
    targetsOf({ ...BASE, revision }, "envoyfilter").map(({ metadata }) => metadata),
  );
  expect(all!.filter(({ labels }) => "istio.io/rev" in labels)).toEqual([]);
  expect(one).toEqual(
    all!.map((each) => ({ ...each, labels: { ...each.labels, "istio.io/rev": "canary" } })),
  );
});

test("a waypoint is a relay in its own namespace, and takes no EnvoyFilter", () => {
  const installation = { ...BASE, waypoints: [{ namespace: "shop", name: "main" }] };
  expect(targetsOf(installation, "wasmplugin").at(-1)).toMatchObject({
    role: "relay",
    waypoint: "main",
    metadata: { name: "buckstop-waypoint-main", namespace: "shop" },
  });
  expect(() => targetsOf(installation, "envoyfilter")).toThrow("Add --api");
});

describe("overrides", () => {
  const load = async (text: string, mesh: any = OBSERVE) =>
    Object.fromEntries(await loadOverrides(fileWith(text, "overrides.yaml"), mesh, MODULE));

  test("replace the mesh's keys, but go before its rules", async () => {
    const mesh = { mode: "observe", absorb: "never", external: ["a"], exempt: [{ path: "/mesh" }] };
    expect(
      await load("cart: {mode: enforce, external: [b], exempt: [{path: /own}]}\nstock: {mode: off}", mesh),
    ).toEqual({
      cart: {
        mode: "enforce",
        absorb: "never",
        external: ["b"],
        exempt: [{ path: "/own" }, { path: "/mesh" }],
      },
      stock: { ...mesh, mode: "off" },
    });
  });

  test("are off when the mesh is", async () => {
    expect(await load("cart: {mode: enforce}", { mode: "off" })).toEqual({ cart: { mode: "off" } });
  });

  test.each([
    ["cart: {mdoe: enforce}", 'cart: mdoe: unknown key; did you mean "mode"?'],
    ["mode: enforce", "mode: overrides are one object with a config for each name"],
    ["My Cart: {}", "becomes a label's value"],
    ["[]", "overrides are one object"],
  ])("%j are refused", (text, message) => expect(load(text)).rejects.toThrow(message));

  test("are refused when a list is too long only once it is joined", async () => {
    const exempt = Array.from({ length: 200 }, (_, index) => ({ path: `/${index}` }));
    await expect(load(JSON.stringify({ cart: { exempt } }), { ...OBSERVE, exempt })).rejects.toThrow(
      "cart, with the mesh-wide config: exempt",
    );
  });
});
