import { describe, expect, test } from "vitest";
import { parseSelector } from "../../src/mesh/labels.ts";
import {
  checked,
  deployment,
  FILTERS,
  filters,
  GATEWAY,
  meshConfig,
  object,
  problemsIn,
  rendered,
  TAGS,
  WASM_PLUGIN,
} from "./samples.ts";

const RELAYS = filters({ relaySelector: parseSelector("buckstop=relay") });
const ADAPTIVE = { mode: "enforce", preset: "adaptive" } as const;
const waypointPlugin = (config: any = ADAPTIVE, namespace = "shop") =>
  rendered({ ...WASM_PLUGIN, config, waypoints: [{ namespace, name: "hop" }] });
const WAYPOINT = object(
  "Gateway",
  "hop",
  { spec: { gatewayClassName: "istio-waypoint" } },
  { annotations: TAGS },
);
const AMBIENT = object("Namespace", "shop", {}, { labels: { "istio.io/dataplane-mode": "ambient" } });
const gateway = (metadata: object, spec = {}) =>
  object("Gateway", "door", { spec: { gatewayClassName: "istio", ...spec } }, metadata);
const EDGE = { labels: { buckstop: "edge" }, annotations: TAGS };
const byApp = filters({ name: "cart", selector: parseSelector("app=cart"), gatewaySelector: undefined });
const notes = (...documents: string[]) =>
  checked(...documents).findings.map(({ severity, rule }) => `${severity} ${rule}`);

describe("pods", () => {
  test.each<[string, string[], string[]]>([
    ["a misspelt value", [FILTERS, deployment("Enabled", TAGS)], ["warning no-pod-selected"]],
    [
      "a misspelt key",
      [FILTERS, deployment("enabled", TAGS).replace("buckstop:", "buckstp:")],
      ["warning no-pod-selected"],
    ],
    ["the label of gateways", [FILTERS, deployment("edge", TAGS)], ["warning no-pod-selected"]],
    [
      "the label on the Deployment itself",
      [FILTERS, object("Deployment", "cart", {}, { labels: { buckstop: "enabled" } })],
      ["warning no-pod-selected"],
    ],
    [
      "another namespace",
      [filters({ namespace: "bank" }), deployment("enabled", TAGS)],
      ["warning no-pod-selected"],
    ],
    [
      "the value of an override that is gone",
      [FILTERS, deployment("enabled", TAGS), deployment("search", TAGS, "search")],
      ["info no-pod-selected"],
    ],
    ["none labelled yet", [FILTERS, deployment("disabled")], ["info no-pod-selected"]],
    ["one labelled and one not", [FILTERS, deployment("enabled", TAGS), deployment("no", {}, "ads")], []],
    [
      "injection off",
      [FILTERS, deployment("enabled", TAGS, "cart", { "sidecar.istio.io/inject": "false" })],
      ["warning no-sidecar"],
    ],
    [
      "a pod that runs without a sidecar",
      [
        FILTERS,
        object(
          "Pod",
          "cart",
          { status: { phase: "Running" } },
          { labels: { buckstop: "enabled" }, annotations: TAGS },
        ),
      ],
      ["warning no-sidecar"],
    ],
    [
      "selectors that a pod could both match",
      [FILTERS, byApp, deployment("enabled", TAGS), deployment("no", TAGS, "cart", { app: "cart" })],
      ["info duplicate-role"],
    ],
    [
      "a pod that does",
      [FILTERS, byApp, deployment("enabled", TAGS, "cart", { app: "cart" })],
      ["error duplicate-role", "info duplicate-role"],
    ],
    [
      "an override",
      [
        filters({ overrides: new Map([["cart", { mode: "off" }]]) }),
        deployment("cart", TAGS),
        deployment("enabled", TAGS, "ads"),
      ],
      [],
    ],
    [
      "the same objects, as rendered and as they stand in the cluster",
      [FILTERS, FILTERS, deployment("enabled", TAGS)],
      [],
    ],
  ])("%s", (_, documents, expected) => expect(notes(...documents)).toEqual(expected));
});

describe("revisions", () => {
  const BOTH = [meshConfig({}, "istio-old"), meshConfig({}, "istio-new")];
  const forRevision = (revision: string) => filters({ name: revision, revision });
  const inNamespaceOf = (revision: string) =>
    object("Namespace", "shop", {}, { labels: { "istio.io/rev": revision } });

  test.each<[string, string[], string[]]>([
    ["objects for all", [...BOTH, FILTERS], []],
    ["objects for each", [...BOTH, forRevision("old"), forRevision("new")], []],
    ["objects for each, with no control plane in sight", [forRevision("old"), forRevision("new")], []],
    ["objects for one", [...BOTH, forRevision("old")], ["revision-not-covered"]],
    ["objects for all and for one", [...BOTH, FILTERS, forRevision("new")], ["duplicate-role"]],
    [
      "a namespace that has moved on",
      [...BOTH, forRevision("old"), inNamespaceOf("new")],
      ["no-pod-selected", "revision-not-covered"],
    ],
    ["a namespace with a tag", [BOTH[0]!, forRevision("old"), inNamespaceOf("stable")], []],
  ])("%s", (_, documents, expected) =>
    expect(problemsIn(...documents, deployment("enabled", TAGS))).toEqual(expected),
  );
});

describe("gateways", () => {
  const servers = (mode: string) =>
    object("Gateway", "tls", { spec: { selector: { app: "door" }, servers: [{ tls: { mode } }] } });
  const door = (role: string) => deployment(role, GATEWAY, "door", { app: "door" });
  const through = object("VirtualService", "tax", {
    spec: { hosts: ["tax.example"], http: [{ route: [{ destination: { host: "door-istio" } }] }] },
  });

  test.each<[string, string[], string[]]>([
    ["a relay", [door("relay")], []],
    ["a relay at the ingress", [deployment("relay", GATEWAY, "ingress")], ["warning no-edge-filter"]],
    ["an egress gateway without a role", [deployment("no", GATEWAY, "egress")], ["info no-relay"]],
    ["a cluster-local one", [deployment("no", GATEWAY, "cluster-local-gateway")], ["info no-relay"]],
    ["edge on one named egress", [deployment("edge", GATEWAY, "egress")], ["warning wrong-role"]],
    [
      "edge on one labelled so",
      [deployment("edge", GATEWAY, "out", { istio: "egressgateway" })],
      ["warning wrong-role"],
    ],
    [
      "edge on one that takes only the mesh's certificates",
      [door("edge"), servers("ISTIO_MUTUAL")],
      ["warning wrong-role"],
    ],
    ["edge on one that takes anyone's", [door("edge"), servers("SIMPLE")], []],
    ["edge on one that sidecars route to", [gateway(EDGE), through], ["warning wrong-role"]],
    ["a Gateway of another controller", [gateway({}, { gatewayClassName: "nginx" })], []],
    [
      "infrastructure with neither labels nor annotations",
      [gateway(EDGE, { infrastructure: { parametersRef: {} } })],
      [],
    ],
    [
      "labels there, annotations on the Gateway",
      [gateway({ annotations: { ...TAGS, lb: "internal" } }, { infrastructure: { labels: EDGE.labels } })],
      [],
    ],
    [
      "annotations there that hide its own",
      [gateway({ annotations: { lb: "internal" } }, { infrastructure: EDGE })],
      ["warning gateway-metadata-shadowed"],
    ],
    [
      "labels there that hide its own",
      [gateway({ labels: { team: "web" } }, { infrastructure: EDGE })],
      ["warning gateway-metadata-shadowed"],
    ],
    [
      "labels there that hide ours",
      [gateway(EDGE, { infrastructure: { labels: {} } })],
      ["warning no-edge-filter"],
    ],
    [
      "its own repeated there, but for the tools' books",
      [
        gateway(
          { annotations: { lb: "internal", "meta.helm.sh/release-name": "web" } },
          { infrastructure: { ...EDGE, annotations: { ...TAGS, lb: "internal" } } },
        ),
      ],
      [],
    ],
  ])("%s", (_, documents, expected) => expect(notes(RELAYS, ...documents)).toEqual(expected));

  test("both roles on one", () => {
    const other = filters({
      name: "other",
      selector: parseSelector("buckstop=other"),
      gatewaySelector: parseSelector("buckstop=relay"),
    });
    expect(problemsIn(RELAYS, other)).toEqual(["duplicate-role"]);
  });
});

describe("waypoints", () => {
  const targeting = (kind: string, name: string) =>
    waypointPlugin().replace(/kind: Gateway\n( +)name: hop/, `kind: ${kind}\n$1name: ${name}`);

  test.each<[string, string[], string[]]>([
    ["a relay", [waypointPlugin(), WAYPOINT, AMBIENT], []],
    ["a relay whose waypoint is not in sight", [waypointPlugin(), AMBIENT], []],
    ["a relay for one Service", [targeting("Service", "cart"), WAYPOINT], []],
    [
      "a relay for every waypoint",
      [
        targeting("GatewayClass", "istio-waypoint").replace("namespace: shop", "namespace: istio-system"),
        WAYPOINT,
      ],
      [],
    ],
    ["a relay in another namespace", [waypointPlugin(ADAPTIVE, "bank"), WAYPOINT], ["ambient"]],
    [
      "a relay with nothing to limit retries",
      [waypointPlugin({ mode: "enforce", preset: "ownership" }), WAYPOINT],
      ["ambient"],
    ],
    [
      "a relay with a budget",
      [waypointPlugin({ mode: "enforce", preset: "ownership", retryBudget: { percent: 10 } }), WAYPOINT],
      [],
    ],
    [
      "the edge role",
      [waypointPlugin().replace("role: relay", "role: edge"), WAYPOINT],
      ["ambient", "wrong-role"],
    ],
    [
      "a selector, which waypoints ignore",
      [RELAYS, WAYPOINT.replace("annotations:", "labels: { buckstop: relay }\n  annotations:")],
      ["ambient"],
    ],
  ])("%s", (_, documents, expected) => expect(problemsIn(...documents)).toEqual(expected));

  test("are called experimental", () => {
    expect(checked(waypointPlugin(), WAYPOINT).findings).toContainEqual(
      expect.objectContaining({
        rule: "ambient",
        severity: "info",
        message: expect.stringContaining("experimental"),
      }),
    );
  });
});
