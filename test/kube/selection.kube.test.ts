/** Which pod gets which filter: never two, whatever stands side by side. */
import { expect, onTestFinished, test } from "vitest";
import { VERSION } from "../../src/package.ts";
import { expectInjection, installControlPlane } from "./istio.ts";
import { expectFilters, extensionsByChain, podsOf } from "./proxies.ts";
import { eventually, follow, printed, sh } from "./shell.ts";
import {
  changePods,
  everywhere,
  expectNoStorm,
  expectStorm,
  GATEWAY,
  IMAGE,
  NOWHERE,
  probe,
  resetShop,
  SENT,
  SERVICES,
  sidecar,
  startLoad,
} from "./shop.ts";

async function mostFiltersInOneChain() {
  const chains = await Promise.all((await podsOf(GATEWAY, ...SERVICES)).map(extensionsByChain));
  return Math.max(...chains.flat().map((extensions) => extensions.length));
}

async function enforce() {
  await resetShop();
  await follow("install", "Upgrade");
  await expectFilters(everywhere("enforce"));
}

test("one service enforces with its own config while the rest observe", async () => {
  await resetShop();
  await follow("istio", "Config for one service");
  await expectFilters({ ...everywhere("observe"), cart: sidecar("enforce", VERSION, "buckstop-cart") });
  expect(await mostFiltersInOneChain()).toBe(1);
  // cart's marks stop the gateway's retries. stock only observes, so it still retries in full.
  await eventually(async () => {
    const { load } = await probe("http", "Fail");
    expect([load[0], load[2]]).toEqual([SENT, 3 * load[1]!]);
  });
});

test("the documented move to another API keeps one filter in every proxy", async () => {
  await enforce();
  const load = await startLoad();
  const [install, moveCart, deleteOld] = printed("istio", "Moving to another API");
  const next = sidecar("enforce", VERSION, "next");

  await sh(install!);
  await sh(moveCart!);
  await expectFilters({ ...everywhere("enforce"), cart: next });
  expect(await mostFiltersInOneChain()).toBe(1);
  await expectNoStorm();

  // The others have not moved, so they show that exactly the old installation goes.
  await sh(deleteOld!);
  await expectFilters({ ...NOWHERE, cart: next });
  await load.expectAllServed();
});

test("applying another API in place gives two filters, and the kill switch takes all, whatever their names", async () => {
  await enforce();
  const image = `--mode enforce --image ${IMAGE}`;
  await sh(`buckstop render istio --api wasmplugin ${image} | kubectl apply -f -`);
  await eventually(async () => expect(await mostFiltersInOneChain()).toBe(2));
  await sh(`buckstop render istio --api trafficextension ${image} --name pilot-project --namespace shop --library-claims |
            kubectl apply -f -`);
  await eventually(async () => expect(await mostFiltersInOneChain()).toBe(3));
  expect(await follow("kill-switch", "Argo CD and Flux")).toContain("instance=pilot-project");
  const others = () => sh("kubectl get istio-io -A --selector app.kubernetes.io/name!=buckstop -o name");
  const before = await others();

  await follow("kill-switch", "Switch it off");
  await expectFilters(NOWHERE);
  expect(await follow("kill-switch", "Confirm")).toBe("");
  expect(await others()).toBe(before);
  await expectStorm();
});

test("in a canary upgrade a pod keeps its filter as it moves, or gets its revision's own", async () => {
  await enforce();
  onTestFinished(async () => {
    await changePods("cart", { labels: { "istio.io/rev": null } });
    await sh("helm uninstall istiod-canary -n istio-system --ignore-not-found");
  });
  await installControlPlane("canary");
  const [labelMetrics] = printed("install", "Label the metrics");
  await sh(labelMetrics!.replace("configmap istio", "$&-canary").replace("upgrade istiod", "$&-canary"));
  await expectInjection("dependency", "istio.io/rev=canary");
  const load = await startLoad();

  await changePods("cart", { labels: { "istio.io/rev": "canary" } });
  expect((await podsOf("cart")).map(({ annotations }) => annotations["istio.io/rev"])).toEqual(["canary"]);
  await expectFilters(everywhere("enforce"));
  await expectNoStorm();

  const [split, deleteOld] = printed("istio", "Revisions");
  const canary = { cart: sidecar("observe", VERSION, "canary") };
  await sh(split!);
  await expectFilters({ ...everywhere("enforce"), ...canary });
  await sh(deleteOld!);
  await expectFilters({ ...NOWHERE, ...canary });
  await load.expectAllServed();
});
