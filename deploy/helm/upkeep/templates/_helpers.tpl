{{- define "upkeep.name" -}}
{{- ternary .Release.Name (printf "%s-upkeep" .Release.Name) (contains "upkeep" .Release.Name) -}}
{{- end }}

{{- define "upkeep.selector" -}}
app.kubernetes.io/name: upkeep
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "upkeep.labels" -}}
{{ include "upkeep.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "upkeep.metadata" -}}
name: {{ include "upkeep.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "upkeep.labels" . | nindent 2 }}
{{- end }}
