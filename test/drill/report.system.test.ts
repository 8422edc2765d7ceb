import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../src/drill/envoy/find.ts";
import { buckstop, scratchFolder } from "../support/cli.ts";

const MARKUP = `</script><img src=x onerror="alert(1)">`;

/** Writes the report of a scenario with the model, and opens it. */
async function openReport(scenario: object, width: number) {
  const path = join(scratchFolder(), "report.html");
  const args = ["drill", "-", "--runner", "model", "--report", path];
  expect(await buckstop(args, { input: JSON.stringify(scenario) })).toMatchObject({ code: 0 });

  const browser = await chromium.launch({ executablePath: findProgram("chromium") });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width, height: 900 } });
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || problems.push(request.url()));
  await page.goto(pathToFileURL(path).href);
  return { page, problems };
}

test("each variant gets two charts, whose values show under the pointer, and names stay text", async () => {
  const { page, problems } = await openReport(
    {
      name: MARKUP,
      description: MARKUP,
      defaults: { retries: 1, backoff: "1ms" },
      filter: { preset: "ownership" },
      services: { A: { calls: ["B"] }, B: { calls: ["C"] }, C: {} },
      faults: [
        { service: "C", errors: 1, from: "1s", until: "3s" },
        { service: "C", badKeys: 0.5, from: "1s", until: "3s" },
        { service: "A", replica: 1, down: true, from: "1m" },
        { service: "B", delay: "0ms", callsFrom: { service: "A", replica: 1 } },
      ],
      load: { rate: 100, duration: "4s" },
      phases: { [MARKUP]: { from: "1s", until: "3s" } },
      variants: { without: { filter: false }, [MARKUP]: {} },
      expect: [{ phase: MARKUP, served: 0 }],
    },
    1200,
  );

  expect(await page.locator("figcaption").allTextContents()).toEqual(["without", MARKUP]);
  expect(await page.locator("h1").textContent()).toBe(MARKUP);
  expect(await page.locator("canvas").count()).toBe(4);
  const first = page.locator("figure").first();
  expect(await first.locator(".band").allTextContents()).toEqual(["C fails 100%; C fails 50% of keys"]);
  expect(await first.locator(".note").textContent()).toBe("Throughout: B takes 0 ms more for A #1.");
  expect(await page.locator("img").count()).toBe(0);

  // The middle of the chart is the middle of the outage, and the pointer moves in every chart at once.
  await page.locator(".u-over").first().hover();
  const values = (label: string) =>
    page.locator(".u-series", { hasText: label }).locator(".u-value").allTextContents();
  await expect.poll(() => values("received by C")).toEqual(["400", "200"]);
  expect(await values("served")).toEqual(["0%", "0%"]);
  expect(problems).toEqual([]);
});

test("a run of one request is drawn, and the page fits a phone", async () => {
  const { page, problems } = await openReport({ services: { A: {} }, load: { requests: 1 } }, 375);
  expect(await page.locator("canvas").count()).toBe(4);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(375);
  expect(problems).toEqual([]);
});
