import { afterEach, describe, expect, test, vi } from "vitest";
import { readFleet } from "../../src/fleet/read.ts";
import { Prometheus } from "../../src/metrics/prometheus.ts";
import { buckstop } from "../support/cli.ts";
import { serve } from "./stats.ts";

const vector = (result: object[], more = {}) =>
  JSON.stringify({ status: "success", data: { resultType: "vector", result }, ...more });
const refusal = (error: string): [number, string] => [400, JSON.stringify({ status: "error", error })];

/** A server's answer when one pod of `stock` runs the filter, and nothing has failed. */
function quietFleet(form: URLSearchParams, more = {}) {
  const metric = { workload: "stock", role: "inbound", mode: "enforce" };
  return vector(
    /^sum by[^{]*buckstop_info/.test(form.get("query")!) ? [{ metric, value: [1, "1"] }] : [],
    more,
  );
}

const read = (prometheus: string) =>
  readFleet([], { prometheus }, { metrics: ["calls"], prometheusSeconds: 60 }, () => {});

afterEach(() => void vi.unstubAllEnvs());

test.each(["/prom", "/prom/", "/prom/graph", "/prom/api/v1/query"])(
  "finds the API from %s",
  async (suffix) => {
    const up = vector([{ metric: { __name__: "up", job: "a" }, value: [1, "2"] }]);
    const address = await serve((path) => (path === "/prom/api/v1/query" ? up : undefined));
    expect(await new Prometheus(address + suffix).query("up")).toEqual([
      { name: "up", labels: { job: "a" }, value: 2 },
    ]);
  },
);

test.each([
  ['{"status":"error","error":"too many samples"}', "too many samples"],
  ["<html>Sign in</html>", "not an answer of Prometheus's query API"],
])("explains the answer %s", async (body, message) => {
  await expect(new Prometheus(await serve(() => body)).query("up")).rejects.toThrow(message);
});

test("a server that takes only exact metric names is read, and any other refusal is an error", async () => {
  const refusing = (word: string) =>
    serve((_, __, form) => (form.get("query")!.includes(word) ? refusal("unsupported") : quietFleet(form)));
  const { fleet, warnings } = await read(await refusing("__name__"));
  expect([fleet.info.total, warnings]).toEqual([1, []]);
  await expect(read(await refusing("buckstop_calls_total"))).rejects.toThrow("unsupported");
});

describe("a partial answer", () => {
  test.each([
    [{ warnings: ["store eu-1 is down"] }, ["store eu-1 is down"]],
    [{ isPartial: true }, ["the answer is partial"]],
    [{ infos: ["metric might not be a counter"], warnings: null, isPartial: false }, []],
  ])("marked by %j gives each warning once", async (marks, expected) => {
    const address = await serve((_, __, form) => quietFleet(form, marks));
    expect((await read(address)).warnings).toEqual(expected.map((text) => `http://${address}: ${text}`));
  });

  test("explains an empty one", async () => {
    const address = await serve(() => vector([], { warnings: ["no store answered"] }));
    await expect(read(address)).rejects.toThrow("no store answered");
  });

  test("from a tenant is reported with exit code 1, and without the header's value", async () => {
    const address = await serve((_, headers, form) =>
      headers["x-scope-orgid"] === "team-42"
        ? quietFleet(form, { warnings: ["a block of team-42 is missing"] })
        : [401, "no org id"],
    );
    const header = ["--header", "X-Scope-OrgID: team-42"];
    const { code, stdout, stderr } = await buckstop(["blame", "--prometheus", address, "--json", ...header]);
    const warning = `http://${address}: a block of [hidden] is missing`;
    expect([code, JSON.parse(stdout).warnings, stderr]).toEqual([1, [warning], `warning: ${warning}\n`]);
  });
});

describe("credentials and headers", () => {
  test("a password or a token is sent, and neither is shown", async () => {
    const seen: string[] = [];
    const address = await serve((_, headers) => (seen.push(headers.authorization), [401, ""]));
    const withPassword = new Prometheus(`http://me:p%40ss@${address}`);
    vi.stubEnv("BUCKSTOP_PROMETHEUS_TOKEN", "t0k\n");
    for (const client of [withPassword, new Prometheus(address)]) {
      await expect(client.query("up")).rejects.toThrow(
        new RegExp(`^http://${address}: access denied.*--header`),
      );
    }
    expect(seen).toEqual([`Basic ${btoa("me:p@ss")}`, "Bearer t0k"]);
  });

  test("the option wins over the environment, and that over the token", async () => {
    vi.stubEnv("BUCKSTOP_PROMETHEUS_TOKEN", "t0k");
    vi.stubEnv("BUCKSTOP_PROMETHEUS_HEADERS", "X-Tenant: a\r\n\r\nAuthorization:Key k:1\r\n");
    let seen;
    const address = await serve((_, headers) => ((seen = headers), vector([])));
    await new Prometheus(address, { headers: ["x-tenant: b|c"] }).query("up");
    expect(seen).toMatchObject({ "x-tenant": "b|c", authorization: "Key k:1" });
  });

  test.each([
    "s3cret",
    "X-Key=s3cret",
    "X Key: s3cret",
    "X-Key: s3cret\nX-Other: 1",
    "X-Key: s3creté",
    "s3cret:",
  ])("the bad header %j is refused by its position", (header) => {
    expect(() => new Prometheus("127.0.0.1:1", { headers: ["A: b", header] })).toThrow(
      /^--header, header 2: give "Name: value", in ASCII and on one line\.$/,
    );
  });

  test("a header that the client would drop is refused", () => {
    expect(() => new Prometheus("127.0.0.1:1", { headers: ["Host: a"] })).toThrow("host cannot be set");
  });

  test("a redirect is not followed with them", async () => {
    const client = new Prometheus(await serve(() => [307, ""]), { headers: ["X-Key: 1"] });
    await expect(client.query("up")).rejects.toThrow("redirects (HTTP 307)");
  });

  test("a server's error does not give a value away", async () => {
    const address = await serve(() => refusal('bad key "k+9.z"'));
    const client = new Prometheus(address, { headers: ["Authorization: Bearer k+9.z"] });
    await expect(client.query("up")).rejects.toThrow('bad key "[hidden]"');
  });
});
