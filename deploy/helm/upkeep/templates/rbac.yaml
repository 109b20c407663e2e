apiVersion: v1
kind: ServiceAccount
metadata: {{- include "upkeep.metadata" . | nindent 2 }}
{{- if .Values.rbac.maintainCluster }}
{{- $role := printf "%s:%s" (include "upkeep.name" .) .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role | quote }}
  labels: {{- include "upkeep.labels" . | nindent 4 }}
# deploy/kubernetes/clusterrole.yaml gives the reason for each rule. A test keeps the two the same.
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role | quote }}
  labels: {{- include "upkeep.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "upkeep.name" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
