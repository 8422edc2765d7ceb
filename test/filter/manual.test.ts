import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { packagePath } from "../../src/package.ts";
import { asked, EXHAUSTED } from "./sidecar.ts";

it("the manual follows one request with the headers that the filter sends", () => {
  const page = readFileSync(packagePath("docs/how-it-works.md"), "utf8");
  const shown = [...page.matchAll(/```http\n(.*?)\n```/gs)].map(([, block]) => ({
    ":status": "503",
    ...Object.fromEntries(block!.split("\n").map((line) => line.split(": "))),
  }));

  const sidecar = (service: string) => asked({ service });
  const db = sidecar("db").serve({}).headers;
  const cart = sidecar("cart").serve({ db: { ...EXHAUSTED, headers: db } }).headers;
  const web = sidecar("web").serve({ cart: { status: 503, headers: cart } }).headers;
  expect(shown).toEqual([db, cart, web]);
});
