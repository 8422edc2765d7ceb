{{/* Each role, with its config and the proxies that take it. No proxy may take two. */}}
{{- define "buckstop.targets" -}}
{{- $values := .Values }}
{{- $mesh := include "buckstop.meshConfig" $values | fromJson }}
{{- $selector := include "buckstop.selector" $values.selector | fromJson }}
{{- $targets := list }}
{{- range $role := list "inbound" "outbound" }}
  {{- $targets = append $targets (dict "role" $role "suffix" $role "selector" $selector "config" $mesh) }}
{{- end }}

{{- $gateways := list }}
{{- range $role, $text := dict "edge" $values.gatewaySelector "relay" $values.relaySelector }}
  {{- if $text }}
    {{- $labels := include "buckstop.selector" $text | fromJson }}
    {{- if and (ne $values.api "envoyfilter") (include "buckstop.selects" (list $selector $labels)) }}
      {{- fail (printf "Gateways with %s also match %s, and under this API would run the outbound role beside their own. Select gateways by another label." $text $values.selector) }}
    {{- end }}
    {{- if include "buckstop.overlaps" (list $labels $gateways) }}
      {{- fail (printf "A gateway could match both %s and %s, and would run two roles. Select relays by another label." $values.gatewaySelector $text) }}
    {{- end }}
    {{- $gateways = append $gateways $labels }}
    {{- $targets = append $targets (dict "role" $role "suffix" $role "selector" $labels "config" $mesh) }}
  {{- end }}
{{- end }}

{{- range $entry, $own := $values.overrides }}
  {{- /* Istio's selectors cannot exclude a pod, but a pod has only one value for a label. */}}
  {{- $key := ternary (first (keys $selector)) "buckstop" (eq (len $selector) 1) }}
  {{- if not (hasKey $selector $key) }}
    {{- fail (printf "Overrides select pods by another value of one label, and %s has several. Name one of them \"buckstop\"." $values.selector) }}
  {{- end }}
  {{- $labels := set (deepCopy $selector) $key $entry }}
  {{- if include "buckstop.overlaps" (list $labels (append $gateways $selector)) }}
    {{- fail (printf "The override %q would select pods that another selector selects too. Give it another name." $entry) }}
  {{- end }}
  {{- $config := include "buckstop.overridden" (list $mesh $own) | fromJson }}
  {{- range $role := list "inbound" "outbound" }}
    {{- $targets = append $targets (dict "role" $role "suffix" (printf "%s-%s" $entry $role) "selector" $labels "config" $config) }}
  {{- end }}
{{- end }}

{{- range $values.waypoints }}
  {{- if eq $values.api "envoyfilter" }}
    {{- fail "Istio supports no EnvoyFilter on a waypoint. Set api to wasmplugin or trafficextension." }}
  {{- end }}
  {{- $targets = append $targets (dict "role" "relay" "suffix" (print "waypoint-" (base .)) "namespace" (dir .) "waypoint" (base .) "config" $mesh) }}
{{- end }}
{{- toYaml $targets }}
{{- end }}

{{/* Reads app=cart,tier=web. */}}
{{- define "buckstop.selector" -}}
{{- $labels := dict }}
{{- range splitList "," . }}
  {{- $pair := trim . | splitList "=" }}
  {{- if hasKey $labels (first $pair) }}
    {{- fail (printf "%q names %s twice, but a pod has one value for it." $ (first $pair)) }}
  {{- end }}
  {{- $_ := set $labels (first $pair) (last $pair) }}
{{- end }}
{{- toJson $labels }}
{{- end }}

{{/* Takes a selector and labels. Not empty if it selects them. */}}
{{- define "buckstop.selects" -}}
{{- $answer := "yes" }}
{{- range $key, $value := first . }}
  {{- if ne (get (last $) $key) $value }}{{ $answer = "" }}{{ end }}
{{- end }}
{{- $answer }}
{{- end }}

{{/* Takes a selector and a list of others. Not empty if it holds one of them, or one holds it. */}}
{{- define "buckstop.overlaps" -}}
{{- range last . }}
  {{- include "buckstop.selects" (list (first $) .) }}
  {{- include "buckstop.selects" (list . (first $)) }}
{{- end }}
{{- end }}

{{- define "buckstop.metadata" -}}
{{- $name := .root.Values.name | default .root.Release.Name -}}
name: {{ printf "%s-%s" $name .target.suffix | quote }}
namespace: {{ .target.namespace | default .root.Values.namespace | default .root.Release.Namespace | quote }}
labels:
  {{- /* The kill switch deletes by this label, so it does not follow the chart's name or alias. */}}
  app.kubernetes.io/name: buckstop
  app.kubernetes.io/instance: {{ quote $name }}
  app.kubernetes.io/component: {{ .target.role }}
  app.kubernetes.io/version: {{ quote .root.Chart.AppVersion }}
  {{- with .root.Values.revision }}
  istio.io/rev: {{ quote . }}
  {{- end }}
{{- end }}
