{{- define "podpool.name" -}}
{{- $name := contains "podpool" .Release.Name | ternary .Release.Name (printf "%s-podpool" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | replace "." "-" | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "podpool.selector" -}}
app.kubernetes.io/name: podpool
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "podpool.labels" -}}
{{ include "podpool.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "podpool.metadata" -}}
name: {{ include "podpool.name" . }}
labels:
  {{- include "podpool.labels" . | nindent 2 }}
{{- end }}

{{- define "podpool.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "podpool.name" .) }}
{{- end }}

{{- define "podpool.tokenSecret" -}}
{{ .Values.auth.existingSecret | default (printf "%s-token" (include "podpool.name" .)) }}
{{- end }}

{{- define "podpool.scheme" -}}
{{ empty .Values.tls.secretName | ternary "http" "https" }}
{{- end }}

{{- define "podpool.serviceUrl" -}}
{{ include "podpool.scheme" . }}://{{ include "podpool.name" . }}.{{ .Release.Namespace }}.svc:{{ .Values.service.port }}
{{- end }}

{{- define "podpool.image" -}}
"{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion | toYaml | trimAll "\"'" }}"
{{- end }}

{{- define "podpool.gatewayName" -}}
{{ include "podpool.name" . | trunc 55 | trimSuffix "-" }}-gateway
{{- end }}

{{- define "podpool.gatewaySelector" -}}
app.kubernetes.io/name: podpool-gateway
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "podpool.gatewayMetadata" -}}
name: {{ include "podpool.gatewayName" . }}
labels:
  {{- include "podpool.gatewaySelector" . | nindent 2 }}
{{- end }}

{{/* Where schedulers may run, with spaces between. One outlives its profile's `scheduler`. */}}
{{- define "podpool.hostingNamespaces" -}}
{{- $namespaces := list }}
{{- range .Values.profiles }}
{{- $namespaces = append $namespaces (.namespace | default $.Release.Namespace) }}
{{- end }}
{{- range .Values.pools }}
{{- if .scheduler }}
{{- $namespaces = append $namespaces (.namespace | default $.Release.Namespace) }}
{{- end }}
{{- end }}
{{- $namespaces | uniq | sortAlpha | join " " }}
{{- end }}

{{/* The daemon's configuration file. */}}
{{- define "podpool.config" -}}
listen: {{ .Values.ipv6 | ternary "[::]:8780" "0.0.0.0:8780" | quote }}
leaseName: {{ include "podpool.name" . }}
{{- $hosts := include "podpool.hostingNamespaces" . }}
{{- if $hosts }}
serviceUrl: {{ include "podpool.serviceUrl" . }}
{{- end }}
{{- if .Values.tls.secretName }}
tls:
  certFile: /etc/podpool/tls/tls.crt
  keyFile: /etc/podpool/tls/tls.key
  {{- if and $hosts .Values.tls.caKey }}
  caFile: /etc/podpool/tls/{{ .Values.tls.caKey }}
  {{- end }}
{{- end }}
auth:
  tokens:
    - file: /etc/podpool/tokens/token
    {{- if or (not .Values.auth.existingSecret) (.Values.gateway | default dict).enabled }}
    - file: /etc/podpool/tokens/read-only-token
      readOnly: true
    {{- end }}
    {{- range .Values.auth.extraTokens }}
    - file: /etc/podpool/tokens/{{ include "podpool.extraTokenPath" . }}
      {{- with pick . "pools" "user" "groups" "readOnly" "logs" }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
    {{- end }}
  {{- with .Values.auth.jupyterhub }}
  jupyterhub:
    {{- toYaml . | nindent 4 }}
  {{- end }}
pools:
  {{- .Values.pools | default dict | toYaml | nindent 2 }}
{{- range $key := list "profiles" "budget" "jobs" }}
{{- with get $.Values $key }}
{{ $key }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* By name and not by position: during an upgrade, old pods read the new configuration. */}}
{{- define "podpool.extraTokenPath" -}}
{{ .secret }}_{{ .key | default "token" }}
{{- end }}
