/** The schema of the chart's values. It holds the filter's own, so that Helm refuses what would go inert. */
import { readFileSync } from "node:fs";
import { ISTIO_APIS } from "../src/deploy/defaults.ts";
import { NAME } from "../src/deploy/objects.ts";
import { IMAGE } from "../src/deploy/remote-module.ts";
import { MODES, PRESETS } from "../src/filter/envoy-filter.ts";
import { packagePath } from "../src/package.ts";

const WORD = "[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?";
const LABEL = ` *([a-z0-9]([a-z0-9.-]*[a-z0-9])?/)?${WORD}=${WORD} *`;
const SELECTOR = `${LABEL}(,${LABEL})*`;

const unanchored = ({ source }: RegExp): string => source.slice(1, -1);
const text = (pattern: string): object => ({ type: "string", pattern: `^${pattern}$` });
const optionalText = (pattern: string): object => text(`(${pattern})?`);
const closed = (properties: object): object => ({ type: "object", additionalProperties: false, properties });

export function chartSchema(): object {
  const filter = JSON.parse(readFileSync(packagePath("schema/config.schema.json"), "utf8")) as {
    properties: Record<string, object>;
    $defs?: object;
  };
  // YAML reads a bare `off` as false.
  const mode = { enum: [...MODES, false] };
  const ownValues = ["mode", "enforcePercent", "preset"];
  const config = Object.entries(filter.properties).filter(([key]) => !ownValues.includes(key));
  const name = unanchored(NAME);
  return {
    // The draft that both Helm 3 and Helm 4 read.
    $schema: "http://json-schema.org/draft-07/schema#",
    required: ["mode", "selector", "api"],
    ...closed({
      global: { type: "object" },
      enabled: { type: "boolean" },
      mode,
      enforcePercent: { type: ["number", "null"], minimum: 0, maximum: 100 },
      preset: { enum: [...PRESETS, ""] },
      config: closed(Object.fromEntries(config)),
      overrides: {
        type: "object",
        propertyNames: text(name),
        additionalProperties: closed({ ...filter.properties, mode }),
      },
      selector: text(SELECTOR),
      gatewaySelector: optionalText(SELECTOR),
      relaySelector: optionalText(SELECTOR),
      waypoints: { type: "array", uniqueItems: true, items: text(`${name}/${name}(\\.${name})*`) },
      name: optionalText(name),
      namespace: optionalText(name),
      revision: optionalText(name),
      api: { enum: ISTIO_APIS },
      image: optionalText(`(oci://)?${unanchored(IMAGE)}`),
      url: optionalText("https?://\\S+"),
      sha256: optionalText("(sha256:)?[0-9a-fA-F]{64}"),
      pullSecret: { type: "string" },
      libraryClaims: { type: "boolean" },
    }),
    $defs: filter.$defs,
  };
}
