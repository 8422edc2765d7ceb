{{/* YAML reads a bare off as false. */}}
{{- define "buckstop.mode" -}}
{{- . | default "off" }}
{{- end }}

{{- define "buckstop.meshConfig" -}}
{{- $config := omit (.config | default dict) "role" "$schema" }}
{{- $_ := set $config "mode" (include "buckstop.mode" .mode) }}
{{- with .preset }}{{ $_ := set $config "preset" . }}{{ end }}
{{- if not (kindIs "invalid" .enforcePercent) }}{{ $_ := set $config "enforcePercent" .enforcePercent }}{{ end }}
{{- toJson $config }}
{{- end }}

{{/* Takes the mesh-wide config and a service's. The service's rules go first, since the first that matches wins. */}}
{{- define "buckstop.overridden" -}}
{{- $mesh := first . }}
{{- $config := deepCopy $mesh }}
{{- $limits := dict "pins" 1024 "exempt" 256 "endpoints" 256 }}
{{- range $key, $value := omit (last .) "role" "$schema" }}
  {{- if and (hasKey $limits $key) (get $mesh $key) }}
    {{- $value = concat $value (get $mesh $key) }}
    {{- if gt (len $value) (get $limits $key) }}
      {{- fail (printf "An override and the mesh-wide config have more than %d %s together." (get $limits $key) $key) }}
    {{- end }}
  {{- end }}
  {{- $_ := set $config $key $value }}
{{- end }}
{{- /* Whoever switches the mesh off means all of it. */}}
{{- $_ := set $config "mode" (ternary "off" (include "buckstop.mode" $config.mode) (eq $mesh.mode "off")) }}
{{- toJson $config }}
{{- end }}

{{/* Takes a target. */}}
{{- define "buckstop.filterConfig" -}}
{{- set (deepCopy .config) "role" .role | toRawJson }}
{{- end }}
