apiVersion: v1
kind: Service
metadata: {{- include "upkeep.metadata" . | nindent 2 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "upkeep.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 7470, targetPort: http}
    - {name: grpc, port: 7471, targetPort: grpc}
