apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "upkeep.metadata" . | nindent 2 }}
spec:
  # Not minAvailable, under which a single replica could never drain its own node.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "upkeep.selector" . | nindent 6 }}
