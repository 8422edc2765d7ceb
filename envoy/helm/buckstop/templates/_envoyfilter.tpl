{{/* Under another API, it holds only the patch for library claims, or none, so that a milder mode takes that away. */}}
{{- define "buckstop.envoyFilter" -}}
{{- $patches := list }}
{{- with .root.Values }}
  {{- if eq .api "envoyfilter" }}
    {{- if or .image .url .sha256 .pullSecret }}
      {{- fail "An EnvoyFilter holds the module itself. To download it, set api to wasmplugin or trafficextension." }}
    {{- end }}
    {{- $patches = include "buckstop.loadPatches" $ | fromYamlArray }}
  {{- end }}
{{- end }}
{{- if and (include "buckstop.honoursLibraries" .) (include "buckstop.enforcesAll" .target.config) }}
  {{- $patches = append $patches (include "buckstop.libraryClaimPatch" .target | fromYaml) }}
{{- end }}
{{- if gt (len (toRawJson $patches)) (mul 254 1024) }}
  {{- fail (printf "The EnvoyFilter for %s would pass the 256 KiB at which \"kubectl apply\" stops. Shorten the config." .target.suffix) }}
{{- end -}}
apiVersion: networking.istio.io/v1alpha3
kind: EnvoyFilter
metadata:
  {{- include "buckstop.metadata" . | nindent 2 }}
spec:
  workloadSelector:
    labels: {{ toJson .target.selector }}
  configPatches:
    {{- toYaml $patches | nindent 4 }}
{{- end }}

{{/* Takes a role. */}}
{{- define "buckstop.context" -}}
{{- get (dict "inbound" "SIDECAR_INBOUND" "outbound" "SIDECAR_OUTBOUND") . | default "GATEWAY" }}
{{- end }}

{{/* The filter comes by discovery, so that a new config or module touches no listener. */}}
{{- define "buckstop.loadPatches" -}}
{{- $metadata := include "buckstop.metadata" . | fromYaml }}
{{- $name := printf "%s.%s" $metadata.namespace $metadata.name | quote }}
{{- $wasm := "type.googleapis.com/envoy.extensions.filters.http.wasm.v3.Wasm" }}
{{- $nothing := "type.googleapis.com/envoy.extensions.filters.http.header_mutation.v3.HeaderMutation" -}}
- applyTo: HTTP_FILTER
  match:
    context: {{ include "buckstop.context" .target.role }}
    listener: { filterChain: { filter: { name: envoy.filters.network.http_connection_manager } } }
  patch:
    operation: INSERT_FIRST
    value:
      name: {{ $name }}
      config_discovery:
        config_source: { ads: {}, initial_fetch_timeout: 0s }
        type_urls: [{{ $wasm }}, {{ $nothing }}]
        # Without it, a proxy that cannot load the module answers 500 to everything.
        default_config: { "@type": {{ $nothing }} }
- applyTo: EXTENSION_CONFIG
  patch:
    operation: ADD
    value:
      name: {{ $name }}
      typed_config:
        "@type": {{ $wasm }}
        config:
          name: buckstop-{{ .target.role }}
          # Its successor, failure_policy: FAIL_OPEN, fails the requests in flight at a trap.
          fail_open: true
          configuration:
            "@type": type.googleapis.com/google.protobuf.StringValue
            value: {{ include "buckstop.filterConfig" .target | quote }}
          vm_config:
            vm_id: buckstop
            runtime: envoy.wasm.runtime.v8
            code: { local: { inline_bytes: {{ include "buckstop.module" .root | quote }} } }
{{- end }}

{{/* A damaged module makes Envoy reject every later update to its listeners, security policy included. */}}
{{- define "buckstop.module" -}}
{{- $module := .Files.Get "files/buckstop.wasm" }}
{{- if ne (sha256sum $module) (.Files.Get "files/digests.json" | mustFromJson).module }}
  {{- fail "files/buckstop.wasm is missing or damaged. Take a new copy of the chart." }}
{{- end }}
{{- b64enc $module }}
{{- end }}

{{- define "buckstop.honoursLibraries" -}}
{{- if and .root.Values.libraryClaims (ne .target.role "inbound") (not .target.waypoint) }}yes{{ end }}
{{- end }}

{{/* Takes a config. The filter for library claims knows no modes or shares, so it may run only then. */}}
{{- define "buckstop.enforcesAll" -}}
{{- if and (eq .mode "enforce") (eq (dig "enforcePercent" 100 . | float64) 100.0) (dig "ownership" true .) }}yes{{ end }}
{{- end }}

{{/* Takes a target. */}}
{{- define "buckstop.libraryClaimPatch" -}}
{{- $types := "type.googleapis.com/envoy.extensions.filters.http" }}
{{- $claim := .config.claimHeader | default "x-uber-error-claim" | quote -}}
applyTo: HTTP_FILTER
match:
  context: {{ include "buckstop.context" .role }}
  listener:
    filterChain:
      filter:
        name: envoy.filters.network.http_connection_manager
        subFilter: { name: envoy.filters.http.router }
patch:
  operation: MERGE
  value:
    name: envoy.filters.http.router
    typed_config:
      "@type": {{ $types }}.router.v3.Router
      upstream_http_filters:
        - name: buckstop-claim-to-veto
          typed_config:
            "@type": {{ $types }}.header_mutation.v3.HeaderMutation
            mutations:
              response_mutations:
                - append:
                    append_action: ADD_IF_ABSENT
                    header:
                      key: "{{ .config.headerPrefix | default "x-envoy" }}-ratelimited"
                      value: >-
                        %CEL({{ $claim }} in response.headers && response.headers[{{ $claim }}] == "false"
                        && !("buckstop-origin" in response.headers) ? "buckstop" : "")%
        - name: envoy.filters.http.upstream_codec
          typed_config:
            "@type": {{ $types }}.upstream_codec.v3.UpstreamCodec
{{- end }}
