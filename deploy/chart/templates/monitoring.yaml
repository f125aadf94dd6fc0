{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "podpool.name" . }}
  labels:
    {{- merge (include "podpool.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "podpool.selector" . | nindent 6 }}
  endpoints:
    - port: api
      scheme: {{ include "podpool.scheme" . }}
      interval: {{ .Values.serviceMonitor.interval }}
      {{- with .Values.serviceMonitor.tlsConfig }}
      tlsConfig:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}

{{- if .Values.prometheusRule.enabled }}
{{- $ours := printf "job=%q, namespace=%q" (include "podpool.name" .) .Release.Namespace }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "podpool.name" . }}
  labels:
    {{- merge (include "podpool.labels" . | fromYaml) .Values.prometheusRule.labels | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace `job="podpool"` $ours | fromYaml | toYaml | nindent 2 }}
{{- end }}

{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "podpool.name" . }}-dashboard
  labels:
    {{- merge (include "podpool.labels" . | fromYaml) .Values.grafanaDashboard.labels | toYaml | nindent 4 }}
data:
  podpool.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
