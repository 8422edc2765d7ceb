{{/* A WasmPlugin or a TrafficExtension. */}}
{{- define "buckstop.extension" -}}
{{- $isPlugin := eq .root.Values.api "wasmplugin" -}}
apiVersion: extensions.istio.io/v1alpha1
kind: {{ ternary "WasmPlugin" "TrafficExtension" $isPlugin }}
metadata:
  {{- include "buckstop.metadata" . | nindent 2 }}
spec:
  {{- if .target.waypoint }}
  targetRefs:
    - { group: gateway.networking.k8s.io, kind: Gateway, name: {{ quote .target.waypoint }} }
  {{- else }}
  selector:
    matchLabels: {{ toJson .target.selector }}
  match:
    - mode: {{ ternary "SERVER" "CLIENT" (eq .target.role "inbound") }}
  {{- end }}
  phase: AUTHN
  {{- if $isPlugin }}
  {{- include "buckstop.wasm" . | nindent 2 }}
  {{- else }}
  wasm:
    {{- include "buckstop.wasm" . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The download is always pinned: a file that arrives and cannot be loaded makes a proxy answer 500. */}}
{{- define "buckstop.wasm" -}}
{{- $values := .root.Values }}
{{- $ours := .root.Files.Get "files/digests.json" | mustFromJson }}
{{- $digest := $values.sha256 | default "" | lower | trimPrefix "sha256:" }}
{{- if and $values.url (or $values.image $values.pullSecret) }}
  {{- fail "url cannot be used with image or pullSecret." }}
{{- else if $values.image }}
  {{- $named := regexFind "@sha256:.*" $values.image | trimPrefix "@sha256:" }}
  {{- if and $named $digest (ne $named $digest) }}{{ fail "sha256 differs from the digest in image." }}{{ end }}
  {{- $digest = coalesce $named $digest $ours.image }}
{{- else if $values.url }}
  {{- $digest = $digest | default $ours.module }}
{{- else }}
  {{- fail "This API downloads the module. Set image or url." }}
{{- end -}}
url: {{ $values.url | default (print "oci://" (trimPrefix "oci://" ($values.image | default ""))) | quote }}
sha256: {{ quote $digest }}
{{- with $values.pullSecret }}
imagePullSecret: {{ quote . }}
{{- end }}
{{- /* Istio's default strategy turns a failed download into a denial of every request. */}}
failStrategy: FAIL_OPEN
pluginConfig: {{ include "buckstop.filterConfig" .target }}
{{- end }}
