/** Helm charts that Flux, Argo CD or the Helm controller of k3s installs. Only their values are in sight. */
import { embeddedDocument } from "../io/documents.ts";
import type { Field } from "../io/field.ts";
import type { Manifest } from "./manifests.ts";

export interface ChartRelease {
  chart: string;
  version: Field;
  values: Field;
  /** What names further values, which stand elsewhere. */
  moreValues?: Field;
}

export function releasesOf({ kind, name, root }: Manifest): ChartRelease[] {
  const spec = root.get("spec");
  const firstOf = (...fields: Field[]): Field | undefined => fields.find(({ present }) => present);
  if (kind === "HelmRelease") {
    const chart = spec.get("chart", "spec");
    return [
      {
        chart: chart.get("chart").or(spec.get("chartRef", "name")).text() ?? name,
        version: chart.get("version"),
        values: spec.get("values"),
        moreValues: firstOf(spec.get("valuesFrom"), chart.get("valuesFiles"), spec.get("postRenderers")),
      },
    ];
  }
  if (kind === "HelmChart") {
    const [chart = name, values] = [spec.get("chart").text(), valuesIn(spec.get("valuesContent"))];
    return [
      {
        chart,
        version: spec.get("version"),
        ...values,
        moreValues: values.moreValues ?? firstOf(spec.get("set")),
      },
    ];
  }
  if (kind !== "Application" && kind !== "ApplicationSet") return [];
  const application = spec.get("template", "spec").or(spec);
  const sources = [application.get("source"), ...application.get("sources").items()];
  return sources
    .filter(({ present }) => present)
    .map((source) => {
      const helm = source.get("helm");
      const { values, moreValues } = valuesIn(helm.get("valuesObject").or(helm.get("values")));
      return {
        chart: source.get("chart").or(source.get("path")).text() ?? "",
        version: source.get("targetRevision"),
        values,
        moreValues: moreValues ?? firstOf(helm.get("valueFiles"), helm.get("parameters"), source.get("path")),
      };
    });
}

/** Values that are written as a text may be a template, and no YAML. */
function valuesIn(field: Field): Pick<ChartRelease, "values" | "moreValues"> {
  try {
    return { values: embeddedDocument(field) };
  } catch {
    return { values: field, moreValues: field };
  }
}

export function istiodReleaseOf(manifest: Manifest): ChartRelease | undefined {
  return releasesOf(manifest).find(({ chart }) => /(^|\/)(istiod|istio-discovery)\/?$/.test(chart));
}
