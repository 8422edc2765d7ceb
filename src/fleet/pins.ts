import { groupBy } from "../io/collections.ts";
import type { EdgeClass } from "../metrics/edge-class.ts";
import type { Edge } from "./edges.ts";
import { OVERFLOW, sum } from "./metrics.ts";

/** The limits of the filter's parser. */
const MAX_PINS = 1024;
const MAX_CONFIG_BYTES = 256 * 1024;
const PATTERN = /^[\x20-\x7e]{1,256}$/;

interface Pin {
  endpoint: string;
  dependency: string;
  class: EdgeClass;
}

export interface PinConfig {
  /** A whole filter config, as JSON. */
  text: string;
  /** Edges that have a class and got no pin, each with the cause. */
  notes: string[];
}

/** The start of all names that a template like `GET /files/**` matches when it is read as a pin's pattern. */
function prefixOf(endpoint: string): string | undefined {
  return /^([^*]*\/)\*\*$/.exec(endpoint)?.[1];
}

/** Why a pin would do more than say what was learned, if it would. `peers` are the edges to its dependency. */
function objectionTo(pin: Pin, peers: Edge[]): string | undefined {
  if (pin.endpoint === OVERFLOW || pin.dependency === OVERFLOW) return `"${OVERFLOW}" stands for many names`;
  if (!PATTERN.test(pin.endpoint) || !PATTERN.test(pin.dependency)) return "a config cannot hold the name";

  const prefix = prefixOf(pin.endpoint);
  if (pin.dependency.includes("*") || (pin.endpoint.includes("*") && prefix === undefined)) {
    return "in a pin, * matches other names too; write {name} in the template";
  }
  const rival = peers.find(
    ({ endpoint, class: learned }) =>
      learned !== pin.class &&
      (prefix === undefined ? endpoint === pin.endpoint : endpoint.startsWith(prefix)),
  );
  return rival && `it would also apply to ${rival.workload}'s ${rival.endpoint}, which is ${rival.class}`;
}

function configText(pins: Pin[]): string {
  const lines = pins.map((pin) => `\n    ${JSON.stringify(pin)}`);
  return `{\n  "role": "inbound",\n  "pins": [${lines.join(",")}\n  ]\n}\n`;
}

/** As many of the leading pins as the parser takes. */
function withinLimits(pins: Pin[]): Pin[] {
  const kept = pins.slice(0, MAX_PINS);
  while (configText(kept).length > MAX_CONFIG_BYTES) kept.pop();
  return kept;
}

/** A filter config that fixes each edge with a known class. A pin names no workload, so workloads must agree. */
export function writePins(edges: Edge[]): PinConfig {
  const byDependency = groupBy(edges, (edge) => edge.dependency);
  const known = edges.filter((edge) => edge.class !== "unknown");
  const notes: string[] = [];
  const candidates: { pin: Pin; samples: number }[] = [];

  for (const group of groupBy(known, (edge) => `${edge.endpoint}\0${edge.dependency}`).values()) {
    const { endpoint, dependency, class: learned } = group[0];
    const pin = { endpoint, dependency, class: learned };
    const objection = objectionTo(pin, byDependency.get(dependency) ?? []);
    if (objection) notes.push(`No pin for ${endpoint} -> ${dependency}: ${objection}.`);
    else candidates.push({ pin, samples: sum(group, (edge) => edge.samples) });
  }

  // A new pod takes every edge for fail-close, so the fail-open pins are the ones to keep when room runs out.
  const isOpen = ({ pin }: { pin: Pin }): number => Number(pin.class === "fail-open");
  candidates.sort((a, b) => isOpen(b) - isOpen(a) || b.samples - a.samples);
  const pins = withinLimits(candidates.map(({ pin }) => pin));
  if (pins.length < candidates.length) {
    notes.push(
      `The config has room for ${pins.length} of ${candidates.length} pins. Write one for each --workload.`,
    );
  }
  return { text: configText(pins), notes };
}
