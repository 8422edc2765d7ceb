/** What the presets promise, as scenarios for either protocol. */
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { shippedPath } from "../../src/drill/scenario/shipped.ts";
import { MODULE_0_2_0 } from "../support/released.ts";

const ADAPTIVE = { filter: { preset: "adaptive" } };
const OWNERSHIP = { filter: { preset: "ownership" } };
const OLD = { module: MODULE_0_2_0 };
const NO_FILTER = { filter: false };

function shipped(name: string) {
  return parse(readFileSync(shippedPath(name), "utf8"), { merge: true });
}

function over(protocol: string, file: any) {
  return { ...file, defaults: { ...file.defaults, protocol } };
}

/** Services s0 to s`hops` in a row. */
function chain(hops: number, retries: number) {
  const services = Array.from({ length: hops + 1 }, (_, hop) => [
    `s${hop}`,
    hop < hops ? { calls: [`s${hop + 1}`] } : {},
  ]);
  return { defaults: { retries, backoff: "1ms" }, services: Object.fromEntries(services) };
}

function outage(hops: number, retries: number) {
  const leaf = `s${hops}`;
  const few = { load: { requests: 4, warmup: "0 requests" } };
  const storm = (retries + 1) ** hops;
  // At 25 hops, one request with plain retries would be more than 33 million.
  const hasControl = storm < 1000;
  return {
    ...chain(hops, retries),
    faults: [{ service: leaf, errors: "100%" }],
    load: { requests: 190, clients: 2, warmup: "30 requests" },
    variants: {
      ...(hasControl && { plain: { ...NO_FILTER, ...few } }),
      ownership: { ...OWNERSHIP, ...few },
      adaptive: ADAPTIVE,
    },
    expect: [
      { served: 0 },
      ...(hasControl ? [{ variant: "plain", load: { [leaf]: storm } }] : []),
      { variant: "ownership", load: { [leaf]: retries + 1 } },
      { variant: "adaptive", load: { [leaf]: { max: 1.15 } } },
    ],
  };
}

/** A write is vetoed only on request, so the first failure teaches each caller to ask. */
function outageOfWrites() {
  const { defaults, services } = chain(3, 1);
  const writes = Object.entries(services).map(([name, main]) => [
    name,
    { endpoints: { main: { ...main, method: "POST" } } },
  ]);
  return {
    defaults,
    services: Object.fromEntries(writes),
    faults: [{ service: "s3", errors: "100%" }],
    load: { requests: 8, clients: 1, warmup: "1 requests" },
    variants: { plain: NO_FILTER, uber: { filter: { preset: "uber" } } },
    expect: [{ served: 0 }, { variant: "plain", load: { s3: 8 } }, { variant: "uber", load: { s3: 2 } }],
  };
}

function halfOfKeys() {
  return {
    ...chain(5, 1),
    faults: [{ service: "s5", badKeys: "50%" }],
    load: { requests: 500, clients: 4 },
    variants: {
      plain: { ...NO_FILTER, load: { requests: 40 } },
      ownership: OWNERSHIP,
      adaptive: ADAPTIVE,
    },
    expect: [
      { variant: "plain", load: { s5: { min: 9 } } },
      { variant: "adaptive", load: { s5: { max: 1.25 } }, served: { near: "ownership", within: 0 } },
    ],
  };
}

/** shedding.yaml, with another way for the leaf to deal with what it cannot serve. */
function shedding(how: "with 503" | "with 429" | "by slowing down") {
  const file = shipped("shedding");
  const { latency, workers, refusal } = file.services.D;
  if (how === "with 429") refusal.status = 429;
  if (how === "by slowing down") {
    // Only its caller times out, so the hops above see errors, which they may lift.
    file.services.D = { latency, workers, cancels: true };
    file.services.C.perTryTimeout = "600ms";
  }
  return file;
}

/** A flaky leaf and then an outage, with the adaptive preset on the even or the odd hops only. */
function mixedFleet(others: "0.2.0" | "no filter", adaptiveOn: "even" | "odd") {
  const mesh = chain(4, 1);
  const fleet = (ours: object) => ({
    services: Object.fromEntries(
      Object.keys(mesh.services).map((name, hop) => {
        const isOurs = hop % 2 === (adaptiveOn === "even" ? 0 : 1);
        return [name, isOurs ? ours : others === "0.2.0" ? OLD : NO_FILTER];
      }),
    ),
  });
  return {
    ...mesh,
    faults: [
      { service: "s4", errors: "40%", until: "150 requests" },
      { service: "s4", errors: "100%", from: "150 requests" },
    ],
    load: { requests: 450, clients: 4 },
    phases: { flaky: { until: "150 requests" }, outage: { from: "250 requests" } },
    variants: { "0.2.0 alone": fleet(OLD), mixed: fleet(ADAPTIVE) },
    expect: [
      { variant: "mixed", phase: "flaky", served: { atLeast: "0.2.0 alone", within: "1%" } },
      // Both retry one call in ten. Calls in flight overdraw together, which moves a few retries across the phase's edges.
      { variant: "mixed", phase: "outage", load: { s4: { atMost: "0.2.0 alone", within: 0.025 } } },
    ],
  };
}

type Row = [name: string, file: object];

/** The shipped scenarios' own tests play them over HTTP. */
const overGrpc = (name: string): Row => [`${name}.yaml, over grpc`, over("grpc", shipped(name))];

function underUber(name: string): Row {
  const file = shipped(name);
  return [`${name}.yaml, with preset: uber`, { ...file, filter: { ...file.filter, preset: "uber" } }];
}

function outageRow(hops: number, retries: number, protocol: string): Row {
  return [
    `an outage ${hops} hops down, with ${retries} retries, over ${protocol}`,
    over(protocol, outage(hops, retries)),
  ];
}

function mixedRow(others: "0.2.0" | "no filter", hops: "even" | "odd", protocol: string): Row {
  return [
    `adaptive on ${hops} hops, beside ${others}, over ${protocol}`,
    over(protocol, mixedFleet(others, hops)),
  ];
}

export const TARGETS_ON_ENVOY: Row[] = [
  mixedRow("0.2.0", "even", "http"),
  mixedRow("0.2.0", "odd", "grpc"),
  underUber("chain"),
  ["an outage of writes, with preset: uber", outageOfWrites()],
];

export const TARGETS: Row[] = [
  ...["fewer-served", "outage", "bad-zone", "relay", "waypoints", "overload", "hang", "shedding"].map(
    overGrpc,
  ),
  outageRow(3, 1, "grpc"),
  outageRow(5, 2, "http"),
  outageRow(25, 1, "http"),
  outageRow(25, 2, "grpc"),
  ["half of all keys fail", halfOfKeys()],
  mixedRow("no filter", "even", "http"),
  mixedRow("no filter", "odd", "grpc"),
  ["shedding with 429", shedding("with 429")],
  ["shedding with 429, over grpc", over("grpc", shedding("with 429"))],
  ["shedding by slowing down", shedding("by slowing down")],
  // The scenarios of docs/uber.md. In budget-availability one hop retries, so the two presets do the same.
  ...["deep", "budget", "coincidence"].map(underUber),
];
