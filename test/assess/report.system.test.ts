import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { type Browser, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { renderReport } from "../../src/assess/index.ts";
import { seededRandom } from "../../src/io/random.ts";
import { assessContent, assessFiles, fixture, saved } from "./support.ts";

let browser: Browser;
beforeAll(async () => {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath });
});
afterAll(() => browser?.close());

/** `problems` gets every error, dialog and request for another file. */
async function open(assessment) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  const url = pathToFileURL(saved(renderReport(assessment), "report.html")).href;
  const problems: string[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("dialog", (dialog) => problems.push(dialog.message()));
  page.on("request", (request) => request.url() === url || problems.push(request.url()));
  await page.goto(url);
  return { page, problems };
}

/** Boxes that overlap, and labels that spill out of their box or are too small to read. */
function illegible(page: Page) {
  return page.$$eval(".box", (boxes) => {
    const frames = boxes.map((box) => box.querySelector("rect").getBoundingClientRect());
    return boxes.filter((box, at) => {
      const { left, right, top, bottom, width } = frames[at];
      const label = box.querySelector("text").getBoundingClientRect();
      const overlaps = frames
        .slice(0, at)
        .some(
          (other) => other.left < right && left < other.right && other.top < bottom && top < other.bottom,
        );
      return overlaps || label.width > width || label.height < 11;
    }).length;
  });
}

const focus = (page: Page) => page.locator(".box.focus title").textContent();

test("a small graph is drawn whole, from the one file", async () => {
  const { page, problems } = await open(await assessFiles([fixture("store.dependencies.json")]));
  expect(await page.textContent("h1")).toBe("Storm radius: at least 4 today, 1 with buckstop");
  const counts = await Promise.all(
    [".box", ".line", ".line.worst", ".line.cut"].map((kind) => page.locator(kind).count()),
  );
  expect(counts).toEqual([10, 13, 4, 1]);
  expect(await illegible(page)).toBe(0);

  await page.locator(".box", { hasText: "cart" }).click();
  expect(await page.textContent("#caption")).toContain("web → checkout → cart");
  await page.selectOption("#state", "buckstop");
  expect(await page.locator(".box.heat0").count()).toBe(10);
  expect(problems).toEqual([]);
});

test("1,238 services get a map of all and a legible drawing of any one", async () => {
  const random = seededRandom(1);
  const list = Array.from({ length: 4300 }, (_, at) => {
    const child = 1 + (at % 1237);
    return {
      parent: `service-${Math.floor(random() * child)}`,
      child: `service-${child}`,
      callCount: 1 + (at % 90),
    };
  });
  const { page, problems } = await open(await assessContent(list));
  expect(await page.locator("#map button").count()).toBe(1238);

  const expectDrawn = async (name: string) => {
    expect(await focus(page)).toBe(name);
    expect(await page.locator(".box").count()).toBeLessThanOrEqual(25);
    expect(await illegible(page)).toBe(0);
  };
  await page.fill("#find", "service-12");
  await expectDrawn("service-12");
  await page.click('#map [title^="service-700:"]');
  await expectDrawn("service-700");
  await page.fill("#services input", "service-1237");
  await page.locator("#services button:visible").click();
  await expectDrawn("service-1237");
  await page.locator("#roots button").click();
  await expectDrawn("service-0");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(1280);
  expect(problems).toEqual([]);
});

test("names stay text", async () => {
  const names = [
    "</script><script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "<!--<script>",
    "__proto__",
    "&amp;$&",
  ];
  const list = names.slice(1).map((child, at) => ({ parent: names[at], child }));
  const { page, problems } = await open(await assessContent(list));
  expect((await page.locator("#services button").allTextContents()).sort()).toEqual(names.toSorted());
  expect((await page.locator(".box title").allTextContents()).sort()).toEqual(names.toSorted());
  expect([await page.locator("img").count(), await page.locator("script").count()]).toEqual([0, 2]);
  expect(problems).toEqual([]);
});
