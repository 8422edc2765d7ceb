import { readFileSync } from "node:fs";
import { status } from "@grpc/grpc-js";
import { afterAll, beforeAll, expect, test } from "vitest";
import { modulePath } from "../../src/package.ts";
import { serve } from "../support/http.ts";
import { type Mesh, render, startMesh } from "./mesh.ts";
import { BUILD_TIMEOUT_MS } from "./pilot.ts";

let mesh: Mesh;
beforeAll(async () => void (mesh = await startMesh()), BUILD_TIMEOUT_MS);
afterAll(() => mesh?.stop());

const marksIn = (headers: object) =>
  Object.keys(headers).filter((name) => /buckstop|claim|ratelimited|should-retry|pushback/.test(name));

/** The load on a, b, c and d while d fails. No request can be served, with or without the filter. */
async function storm() {
  const grpc = await mesh.measure(mesh.callGrpc);
  const http = await mesh.measure(() => mesh.get("gateway", "/fail"));
  expect(new Set(grpc.results)).toEqual(new Set([status.UNAVAILABLE]));
  expect(new Set(http.results.map((result) => result.status))).toEqual(new Set([500]));
  return { grpc: grpc.load, http: http.load, marks: http.results.flatMap(({ headers }) => marksIn(headers)) };
}

const STORM = { grpc: [1, 3, 9, 27], http: [3, 9, 27, 81], marks: [] };
const STOPPED = { grpc: [1, 1, 1, 3], http: [1, 1, 1, 3], marks: [] };

async function expectStormStopped() {
  await mesh.modeIs("enforce");
  expect(await storm()).toEqual(STOPPED);
  expect((await mesh.get("gateway", "/ok")).status).toBe(200);
  // Behind the gateway the marks are there, so it is the gateway that hides them.
  expect(marksIn((await mesh.get("a", "/fail")).headers)).toContain("buckstop-origin");
}

test("without the filter, Istio's default policy storms on gRPC and a 5xx policy on HTTP", async () => {
  await mesh.install();
  expect(await storm()).toEqual(STORM);
});

test("an EnvoyFilter stops both storms, and the client sees none of our headers", async () => {
  await mesh.install(await render("--mode", "enforce"));
  await expectStormStopped();
});

test("a module from a URL does the same", async () => {
  const port = await serve((_request, response) => response.end(readFileSync(modulePath())));
  const url = `http://127.0.0.1:${port}/buckstop.wasm`;
  await mesh.install(await render("--mode", "enforce", "--api", "wasmplugin", "--url", url));
  await expectStormStopped();
});

test("--library-claims stops the retry of an error that a callee without a sidecar unclaims", async () => {
  const loadOnCache = async (claim: string) =>
    (await mesh.measure(() => mesh.get("gateway", `/library?${claim}`), ["cache"])).load[0];

  await mesh.install(await render("--mode", "enforce"));
  expect(await loadOnCache("false")).toBe(3);

  await mesh.install(await render("--mode", "enforce", "--library-claims"));
  expect([await loadOnCache("false"), await loadOnCache("true"), await loadOnCache("")]).toEqual([1, 3, 3]);
  await expectStormStopped();

  await mesh.install(await render("--mode", "observe", "--library-claims"));
  expect(await loadOnCache("false")).toBe(81);
});

test("Istio's validation accepts every manifest, and knows every field", async () => {
  const image = ["--image", "registry.example.com/buckstop:1", "--pull-secret", "registry"];
  const variants = await Promise.all([
    render(),
    render("--name", "one", "--mode", "off", "--namespace", "shop", "--selector", "app=a,tier=web"),
    render("--name", "two", "--mode", "enforce", "--library-claims"),
    render("--name", "three", "--api", "wasmplugin", ...image, "--library-claims"),
    render("--name", "four", "--api", "trafficextension", ...image, "--library-claims", "--mode", "enforce"),
  ]);
  // No proxy may run, or it would try to pull that image.
  await mesh.stopProxies();
  const unusual = async (...manifests: string[]) =>
    (await mesh.apply(...manifests))
      .flatMap((warning) =>
        warning
          .split("\n\t* ")
          .slice(1)
          .concat(warning.includes("\t* ") ? [] : warning),
      )
      .filter((warning) => !warning.includes("exposes internal implementation details"));

  expect(await unusual(...variants)).toEqual([]);
  expect((await unusual(variants[0].replace("fail_open", "fail_opn"))).join()).toContain("fail_opn");
  await expect(mesh.apply(variants[3].replace("phase: AUTHN", "phase: FIRST"))).rejects.toThrow("FIRST");
});
