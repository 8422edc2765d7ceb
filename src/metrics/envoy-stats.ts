import { z } from "zod";
import { UserError } from "../errors.ts";
import { parseDocuments } from "../io/documents.ts";
import { parseExposition, type Sample } from "./exposition.ts";

const RAW_PREFIX = "wasmcustom.buckstop.";
const EXPOSED_PREFIX = "buckstop_";

/** What is left of `=.=` and `;.;` in a Prometheus name when no stats tag took the label out. */
export const UNEXTRACTED_MARK = "___";

export const HOW_TO_EXTRACT_LABELS =
  'Add the stats tags that "buckstop render envoy" prints, or the pod annotation that "buckstop render istio" ' +
  "names, and restart the pods. Envoy's admin address and its plain /stats work without them.";

/** /stats?format=json, or the same as YAML, as `istioctl x envoy-stats -o yaml` prints it. */
const IS_DOCUMENT = /^\s*\{|(^|\n)stats:\s*\n/;
const StatsDocument = z.object({
  stats: z.array(z.object({ name: z.string().optional(), value: z.unknown().optional() })),
});

/** Takes apart `wasmcustom.buckstop.workload=.=cart;.;kind=.=token;.;links_total`. */
function fromRawName(raw: string, value: number): Sample {
  const parts = raw.slice(RAW_PREFIX.length).split(";.;");
  const name = EXPOSED_PREFIX + parts.pop();
  const labels = parts.map((part): [string, string] => {
    const [label = "", ...rest] = part.split("=.=");
    return [label, rest.join("=.=")];
  });
  return { name, labels: Object.fromEntries(labels), value };
}

/** Stats in JSON or YAML as the lines of Envoy's plain /stats. Other text stays as it is. */
export function toLines(text: string, source: string): string {
  if (!IS_DOCUMENT.test(text)) return text;
  const lines = parseDocuments(text, source).flatMap(({ value: document }) => {
    const stats = StatsDocument.safeParse(document).data?.stats;
    if (!stats)
      throw new UserError(`${source}: not Envoy's /stats?format=json, which has a list named "stats"`);
    return stats.flatMap(({ name, value }) => (name === undefined ? [] : `${name}: ${String(value)}`));
  });
  return lines.join("\n");
}

function parsePlainStats(text: string, source: string): Sample[] {
  return text.split("\n").flatMap((raw, index) => {
    const line = raw.trim();
    if (!line.startsWith(RAW_PREFIX)) return [];
    const [, name, value] = /^(.*):\s+(\d+)$/.exec(line) ?? [];
    if (!name) throw new UserError(`${source}, line ${index + 1}: not "name: count": ${line.slice(0, 120)}`);
    return [fromRawName(name, Number(value))];
  });
}

function parseExposedStats(text: string, source: string): Sample[] {
  const samples = parseExposition(text, source, (line) => line.startsWith(EXPOSED_PREFIX));
  const mangled = samples.find((sample) => sample.name.includes(UNEXTRACTED_MARK));
  if (mangled) {
    throw new UserError(
      `${source}: Envoy did not extract the labels of ${mangled.name.slice(0, 120)}\n${HOW_TO_EXTRACT_LABELS}`,
    );
  }
  const broken = samples.find(({ value }) => !Number.isFinite(value) || value < 0);
  if (broken) throw new UserError(`${source}: ${broken.name} is ${broken.value}, which is not a count`);
  return samples;
}

/** The filter's samples in the text of Envoy's /stats or /stats/prometheus, of one pod or several. */
export function parseEnvoyStats(text: string, source: string): Sample[] {
  return [...parsePlainStats(text, source), ...parseExposedStats(text, source)];
}
