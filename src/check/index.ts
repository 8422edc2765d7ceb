import { UserError } from "../errors.ts";
import { displayUrl, fetchText, isAddress, parseAddress } from "../io/http.ts";
import { displayName, readText } from "../io/text.ts";
import { MAX_INPUT_MIB, parseDocuments } from "../io/documents.ts";
import { type Field, isRecord } from "../io/field.ts";
import { inputFiles, type Manifest, manifestsIn } from "../mesh/manifests.ts";
import { checkEnvoy } from "./check-envoy.ts";
import { checkManifests } from "./check-manifests.ts";
import { isEnvoyConfig } from "./envoy-config.ts";
import { type Finding, SEVERITIES } from "./finding.ts";
import { checkConfig } from "./plugin.ts";
import type { Report } from "./report.ts";

const ADMIN_TIMEOUT_SECONDS = 20;
const FORMATS = "a filter config, Kubernetes manifests, or an Envoy config dump or bootstrap";

export interface Input {
  source: string;
  text: string;
  /** The folder that it was found in. There, a file of no known kind is passed over. */
  folder?: string;
}

/** Reads files, folders, admin addresses and "-" for standard input. One that is named twice is read once. */
export async function readInputs(sources: string[]): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const source of new Set(sources)) {
    inputs.push(...(isAddress(source) ? [await fetchDump(source)] : await readPath(source)));
  }
  return [...new Map(inputs.map((input) => [input.source, input])).values()];
}

async function readPath(path: string): Promise<Input[]> {
  const inputs: Input[] = [];
  for (const file of await inputFiles(path)) {
    const text = await readText(file, MAX_INPUT_MIB);
    inputs.push({ source: displayName(file), text, ...(file !== path && { folder: path }) });
  }
  return inputs;
}

async function fetchDump(address: string): Promise<Input> {
  const url = parseAddress(address);
  url.pathname = url.pathname.replace(/(\/config_dump)?\/?$/, "/config_dump");
  const { status, text } = await fetchText(url, {
    maxMib: MAX_INPUT_MIB,
    timeoutSeconds: ADMIN_TIMEOUT_SECONDS,
  });
  if (status === 200) return { source: displayUrl(url), text };
  throw new UserError(`${displayUrl(url)}: answered ${status}. Is this the admin port? Istio's is 15000.`);
}

/** Tells each input's kind by its content. All manifests are checked together, and the rest one by one. */
export function check(inputs: Input[]): Report {
  const reports: Report[] = [];
  const manifests: Manifest[][] = [];
  const understood = new Set<string>();
  for (const input of inputs) {
    const documents = parseDocuments(input.text, input.source);
    for (const document of documents) {
      if (isEnvoyConfig(document)) reports.push(checkEnvoy(document));
      else if (isKubernetes(document)) manifests.push(manifestsIn(document));
      else if (documents.length === 1 && isFilterConfig(document, input))
        reports.push(checkFile(document, input));
      else continue;
      understood.add(input.folder ?? input.source);
    }
  }
  const unread = inputs.map(({ folder, source }) => folder ?? source).find((name) => !understood.has(name));
  if (unread !== undefined) throw new UserError(`${unread}: nothing to check. Give ${FORMATS}.`);

  if (manifests.length > 0) reports.push(checkManifests(manifests.flat()));
  return {
    findings: reports.flatMap(({ findings }) => withoutRepeats(findings)).sort(bySeverity),
    routes: reports.flatMap(({ routes }) => routes),
  };
}

function isKubernetes(document: Field): boolean {
  return document.get("kind").present || manifestsIn(document).length > 0;
}

function looksLikeJson({ text }: Input): boolean {
  return text.trimStart().startsWith("{");
}

/** A JSON object that the user names may be a config with every key misspelt, so it is judged as one. */
function isFilterConfig(document: Field, input: Input): boolean {
  if (!isRecord(document.value)) return false;
  if (document.get("role").present) return true;
  return input.folder === undefined && (looksLikeJson(input) || document.get("mode").present);
}

/** JSON goes to the module as it was written, since YAML's reader forgives more than the module does. */
function checkFile(document: Field, input: Input): Report {
  const text = looksLikeJson(input) ? input.text : JSON.stringify(document.value);
  return { findings: checkConfig(text, document), routes: [] };
}

/** One mistake shows in every group of pods that its object reaches. */
function withoutRepeats(findings: Finding[]): Finding[] {
  const seen = new Set<string>();
  return findings.filter(({ rule, place, fix }) => {
    const key = JSON.stringify([rule, place, fix]);
    return !seen.has(key) && seen.add(key);
  });
}

function bySeverity(one: Finding, other: Finding): number {
  return SEVERITIES.indexOf(one.severity) - SEVERITIES.indexOf(other.severity);
}
