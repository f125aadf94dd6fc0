apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "podpool.metadata" . | nindent 2 }}
data:
  podpool.yaml: |
    {{- include "podpool.config" . | nindent 4 }}
