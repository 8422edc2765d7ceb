import { expect, test } from "vitest";
import { expectFilters } from "./proxies.ts";
import { apply, attempt, follow, sh } from "./shell.ts";
import {
  everywhere,
  expectNoStorm,
  expectStorm,
  IMAGE,
  manifestsOf020,
  NOWHERE,
  OURS,
  resetShop,
  startLoad,
} from "./shop.ts";

const objects = () => sh(`kubectl get istio-io ${OURS} -o jsonpath='{.items[*].metadata.uid}'`);

test("the chart installs, enforces, rolls back and uninstalls, and no request fails", async () => {
  await resetShop();
  const load = await startLoad();

  await follow("helm", "Install");
  await expectFilters(everywhere("observe"));
  await expectStorm();

  await follow("helm", "Enforce");
  await expectFilters(everywhere("enforce"));
  await expectNoStorm();

  await follow("helm", "Roll back");
  await expectFilters(everywhere("observe"));
  await follow("helm", "Upgrade");
  await expectFilters(everywhere("enforce"));

  await follow("helm", "Remove");
  await expectFilters(NOWHERE);
  await expectStorm();
  await load.expectAllServed();
});

test("the chart adopts the objects of 0.2.0 in place, and refuses to change their API", async () => {
  await resetShop();
  await apply(manifestsOf020("envoyfilter"));
  await expectFilters(everywhere("enforce", "0.2.0"));
  const before = await objects();
  const load = await startLoad();

  await follow("helm", "Taking over from render");
  await expectFilters(everywhere("enforce"));
  await expectNoStorm();
  await load.expectAllServed();

  const change = await attempt(
    `helm upgrade buckstop envoy/helm/buckstop -n istio-system --set api=wasmplugin,image=${IMAGE}`,
  );
  expect(change).toMatchObject({ code: 1, stderr: expect.stringMatching(/two filters/) });
  expect(await objects()).toBe(before);
});
