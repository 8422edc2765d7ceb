{{/* Helm creates the new objects before it deletes the old, so a change of API would run two filters in between. */}}
{{- define "buckstop.refuseOtherApi" -}}
{{- $metadata := include "buckstop.metadata" . | fromYaml }}
{{- $kinds := dict "EnvoyFilter" "networking.istio.io/v1alpha3" "WasmPlugin" "extensions.istio.io/v1alpha1" "TrafficExtension" "extensions.istio.io/v1alpha1" }}
{{- range $kind, $version := $kinds }}
  {{- if and (ne (lower $kind) $.root.Values.api) ($.root.Capabilities.APIVersions.Has (printf "%s/%s" $version $kind)) }}
    {{- $found := lookup $version $kind $metadata.namespace $metadata.name }}
    {{- /* An EnvoyFilter for library claims alone loads no module. */}}
    {{- if and $found (or (ne $kind "EnvoyFilter") (contains "EXTENSION_CONFIG" (toJson $found.spec))) }}
      {{- fail (printf "%s %s/%s exists, so with api=%s proxies would run two filters. Install a second release with other selectors: see \"Moving to another API\" in docs/istio.md." $kind $metadata.namespace $metadata.name $.root.Values.api) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
