import { UserError } from "../errors.ts";
import { checkEnvoy } from "./check-envoy.ts";
import { checkManifests } from "./check-manifests.ts";
import { checkConfig, checkPieces, filterReport } from "./check-plugins.ts";
import { type Content, contentsOf } from "./contents.ts";
import { byCause, finding } from "./finding.ts";
import type { Input } from "./inputs.ts";
import { merge, passOver, type Report } from "./report.ts";
import { inViewOf } from "./routes.ts";

export { readInputs } from "./inputs.ts";

const FORMATS =
  "a filter config, Kubernetes manifests, or an Envoy's config dump, bootstrap, listeners or routes";

/** All manifests are checked together, and the rest one by one. */
export function check(inputs: Input[]): Report {
  const files = inputs.map((input) => ({ named: input.folder ?? input.source, contents: contentsOf(input) }));
  for (const named of new Set(files.map((file) => file.named))) {
    refuseIfEmpty(
      named,
      files.filter((file) => file.named === named).flatMap(({ contents }) => contents),
    );
  }
  const contents = files.flatMap((file) => file.contents);
  const manifests = contents.flatMap((content) => (content.is === "objects" ? content.manifests : []));
  const report = merge(...contents.map(checkAlone), manifests.length > 0 ? checkManifests(manifests) : {});
  return { ...report, findings: byCause(report.findings.map((found) => inViewOf(report.filters, found))) };
}

function refuseIfEmpty(named: string, contents: Content[]): void {
  const reasons = contents.flatMap((content) => (content.is === "other" ? content.reason : []));
  if (reasons.length < contents.length) return;
  throw new UserError(`${named}: nothing to check: ${[...new Set(reasons)].join("; ")}. Give ${FORMATS}.`);
}

function checkAlone(content: Content): Partial<Report> {
  const { field } = content;
  const { source } = field.place;
  switch (content.is) {
    case "envoy":
      return checkEnvoy(field);
    case "pieces":
      return checkPieces(field);
    case "config":
      return {
        findings: checkConfig(content.text, field),
        filters: [filterReport({ name: source, config: field })],
        read: [{ source, kind: "filter config", count: 1 }],
      };
    case "objects":
      return {
        passedOver: content.manifests.length > 0 ? [] : [passOver(source, field, "it lists no object")],
      };
    case "broken":
      return {
        findings: [finding("error", "unreadable", field, content.problem, "Mend it. It was not checked.")],
      };
    case "other":
      return { passedOver: [passOver(source, field, content.reason)] };
  }
}
