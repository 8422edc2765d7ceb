import { describe, expect, test } from "vitest";
import { expectFilters } from "./proxies.ts";
import { apply, follow, printed, sh, withRenderFlags } from "./shell.ts";
import {
  everywhere,
  expectNoStorm,
  expectStorm,
  IMAGE,
  IMAGE_0_2_0,
  manifestsOf020,
  NOWHERE,
  resetShop,
  startLoad,
} from "./shop.ts";

describe.each(["envoyfilter", "wasmplugin", "trafficextension"])("with --api %s, no request fails", (api) => {
  const install = (heading: string, image = IMAGE) =>
    sh(
      withRenderFlags(
        api === "envoyfilter" ? "" : `--api ${api} --image ${image}`,
        printed("install", heading).join(""),
      ),
    );

  test("from 0.2.0 through upgrade and roll back to the kill switch", async () => {
    await resetShop();
    await apply(manifestsOf020(api));
    await expectFilters(everywhere("enforce", "0.2.0"));
    const load = await startLoad();
    await expectNoStorm();

    await install("Upgrade");
    await expectFilters(everywhere("enforce"));
    await expectNoStorm();

    await install("Roll back", IMAGE_0_2_0);
    await expectFilters(everywhere("enforce", "0.2.0"));
    await expectNoStorm();

    expect(await follow("kill-switch", "Confirm")).toMatch(/buckstop-inbound[^]*buckstop-inbound/);
    await follow("kill-switch", "Switch it off");
    await expectFilters(NOWHERE);
    expect(await follow("kill-switch", "Confirm")).toBe("");
    await expectStorm();
    await load.expectAllServed();
  });

  test("from install through observe and enforce to removal", async () => {
    await resetShop(null);
    const load = await startLoad();

    await install("Install");
    await expectFilters({ ...everywhere("observe"), cart: [] });
    await install("Add a service");
    await expectFilters(everywhere("observe"));
    await expectStorm();
    expect(await install("Observe")).toMatch(/cart .*observe/);

    await install("Enforce");
    await expectFilters(everywhere("enforce"));
    await expectNoStorm();

    await install("Remove");
    await expectFilters(NOWHERE);
    await expectStorm();
    await load.expectAllServed();
  });
});
