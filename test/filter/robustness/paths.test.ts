import fc from "fast-check";
import { describe, expect } from "vitest";
import { GRPC, type Headers, Sidecar } from "../sidecar.ts";
import { damaged, headerValue, SAFE_METRIC } from "./inputs.ts";
import { property } from "./property.ts";

/** The endpoints that a sidecar reports after these requests failed. */
function endpointsOf(requests: Headers[], nameByPath?: boolean) {
  const sidecar = new Sidecar({ nameByPath, absorb: "never" }, { workers: 1 });
  for (const headers of requests) sidecar.receive(headers).respond(503);
  for (const { rawName } of sidecar.metrics.select()) expect(rawName).toMatch(SAFE_METRIC);
  expect(sidecar.metrics.sum("buckstop_verdicts_total")).toBe(requests.length);
  return Object.keys(sidecar.metrics.sumBy("buckstop_verdicts_total", "endpoint"));
}

const word = fc.constantFrom("api", "v2", "users", "oauth2", "getUserProfile", "index.html", "order-items");
const id = fc.oneof(
  fc.maxSafeNat().map(String),
  fc.uuid(),
  fc.stringMatching(/^[0-9a-f]{16,64}$/),
  fc.emailAddress().filter((address) => !/[/?#]/.test(address)),
  fc.ipV4(),
);

describe("path folding", () => {
  const anyPath = fc.oneof(
    fc.array(fc.oneof(word, id, headerValue), { maxLength: 12 }).map((parts) => `/${parts.join("/")}`),
    damaged(fc.constant("/shop.Cart/Add")),
    fc.tuple(headerValue, fc.nat(300)).map(([piece, count]) => piece.repeat(count)),
  );
  const anyRequest = fc.record({
    ":path": anyPath,
    ":method": fc.oneof(fc.constant("GET"), fc.stringMatching(/^[A-Z]{1,6}$/)),
    "content-type": fc.constantFrom(GRPC["content-type"], "text/plain"),
  });
  property("gives any request a short, harmless name", 50, fc.array(anyRequest), (requests) => {
    for (const endpoint of [...endpointsOf(requests), ...endpointsOf(requests, true)]) {
      expect(endpoint).toMatch(/^([A-Z]+ \/[\w.:/{}-]{0,180}|[\w.-]{1,100}\/[\w.-]{1,100})$/);
    }
  });

  const secretBehindName = fc.record({
    start: fc.constantFrom("/users", "/api/users", "/api/v2/users", "/v1/users"),
    between: fc.array(fc.oneof(word, id), { maxLength: 2 }),
    secret: fc.stringMatching(/^zq[a-zA-Z0-9._:-]{1,20}$/),
  });
  property(
    "by default shows no word behind the first name",
    50,
    secretBehindName,
    ({ start, between, secret }) => {
      const [label] = endpointsOf([{ ":path": [start, ...between, secret].join("/") }]);
      expect(label).toMatch(new RegExp(`^GET ${start}(/{id})*(/{more})?$`));
    },
  );

  const twoOfAKind = fc.record({
    segments: fc.array(fc.oneof(word, fc.tuple(id, id)), { minLength: 1, maxLength: 3 }),
    query: headerValue,
  });
  property(
    "with `nameByPath: true` keeps words, and folds ids and the query away",
    80,
    twoOfAKind,
    ({ segments, query }) => {
      const path = (fill: (ids: [string, string]) => string) =>
        segments.map((segment) => `/${typeof segment === "string" ? segment : fill(segment)}`).join("");
      const requests = [{ ":path": path(([one]) => one) }, { ":path": `${path(([, two]) => two)}?${query}` }];
      expect(endpointsOf(requests, true)).toEqual([`GET ${path(() => "{id}")}`]);
    },
  );
});
