{{- /* One policy in each namespace that a profile uses. `--reuse-values` may bring no `workers`. */}}
{{- $settings := .Values.networkPolicy.workers | default dict }}
{{- if $settings.enabled }}
{{- $home := .Release.Namespace }}
{{- $namespaces := list }}
{{- range .Values.profiles }}
{{- $namespaces = append $namespaces (.namespace | default $home) }}
{{- end }}
{{- range $namespace := $namespaces | uniq | sortAlpha }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "podpool.name" $ }}-workers.{{ $home }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "podpool.labels" $ | nindent 4 }}
spec:
  podSelector:
    {{- include "podpool.usersPods" $ | nindent 4 }}
  policyTypes: [Ingress, Egress]
  # On any port, since schedulers and workers pick free ones.
  ingress:
    - from:
        {{- include "podpool.workersPeers" $ | nindent 8 }}
    {{- range $.Values.profiles }}
    {{- if eq (.namespace | default $home) $namespace }}
    {{- with (.busyProbe | default dict).httpGet }}
    - from:
        {{- include "podpool.replicasPeer" $ | nindent 8 }}
      ports:
        - port: {{ int .port }}
    {{- end }}
    {{- end }}
    {{- end }}
  egress:
    - to:
        {{- include "podpool.workersPeers" $ | nindent 8 }}
    # To any address, since a cluster's resolver may be a pod, the node or the cloud's.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- with $settings.egress }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "podpool.name" $ }}-schedulers.{{ $home }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "podpool.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchExpressions:
      - {key: podpool/profile, operator: Exists}
      - {key: podpool/scheduler, operator: Exists}
  policyTypes: [Egress]
  egress:
    - to:
        {{- include "podpool.replicasPeer" $ | nindent 8 }}
      ports:
        - port: 8780
{{- end }}
{{- end }}

{{- define "podpool.usersPods" -}}
matchExpressions:
  - {key: podpool/profile, operator: Exists}
{{- end }}

{{- define "podpool.replicasPeer" -}}
- namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
  podSelector:
    matchLabels:
      {{- include "podpool.selector" . | nindent 6 }}
{{- end }}

{{- define "podpool.workersPeers" -}}
- podSelector:
    {{- include "podpool.usersPods" . | nindent 4 }}
- namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
  podSelector:
    matchLabels:
      podpool/client: "true"
{{- end }}
