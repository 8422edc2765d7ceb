{{- /* The same objects as "buckstop render istio". test/deploy/chart.system.test.ts compares them. */}}
{{- if .Values.enabled }}
{{- range $target := include "buckstop.targets" . | fromYamlArray }}
{{- $scope := dict "root" $ "target" $target }}
{{- include "buckstop.refuseOtherApi" $scope }}
{{- if eq $.Values.api "envoyfilter" }}
---
{{ include "buckstop.envoyFilter" $scope }}
{{- else }}
---
{{ include "buckstop.extension" $scope }}
{{- if include "buckstop.honoursLibraries" $scope }}
---
{{ include "buckstop.envoyFilter" $scope }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
