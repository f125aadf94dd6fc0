{{- /* One Role in each namespace that is used, with what is used there. */}}
{{- if .Values.rbac.create }}
{{- $home := .Release.Namespace }}
{{- $namespaces := list $home }}
{{- range concat (values (.Values.pools | default dict)) (values (.Values.profiles | default dict)) (values (.Values.jobs | default dict)) }}
{{- $namespaces = append $namespaces (.namespace | default $home) }}
{{- end }}

{{- range $namespace := $namespaces | uniq | sortAlpha }}
{{- $states := list }}
{{- $credentials := list }}
{{- $drains := false }}
{{- $probes := false }}
{{- range $name, $pool := $.Values.pools }}
{{- if eq ($pool.namespace | default $home) $namespace }}
{{- $states = append $states (printf "podpool-state-%s" $name) }}
{{- $drains = or $drains $pool.drainTimeout }}
{{- $probes = or $probes ($pool.busyProbe | default dict).exec }}
{{- if $pool.scheduler }}
{{- $credentials = append $credentials (printf "podpool-%s-scheduler" $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- $hasProfiles := false }}
{{- $profilesHost := false }}
{{- range $.Values.profiles }}
{{- if eq (.namespace | default $home) $namespace }}
{{- $hasProfiles = true }}
{{- $profilesHost = or $profilesHost .scheduler }}
{{- $drains = or $drains .drainTimeout }}
{{- $probes = or $probes (.busyProbe | default dict).exec }}
{{- end }}
{{- end }}
{{- $jobGroups := list }}
{{- range $.Values.jobs }}
{{- if eq (.namespace | default $home) $namespace }}
{{- $jobGroups = append $jobGroups (eq (.engine | default "batch") "volcano" | ternary "batch.volcano.sh" "batch") }}
{{- end }}
{{- end }}
{{- $atHome := eq $namespace $home }}
{{- $role := $atHome | ternary (include "podpool.name" $) (printf "%s.%s" (include "podpool.name" $) $home) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $role }}
  {{- if not $atHome }}
  namespace: {{ $namespace | quote }}
  {{- end }}
  labels:
    {{- include "podpool.labels" $ | nindent 4 }}
rules:
  {{- if $atHome }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ include "podpool.name" $ }}]
    verbs: [get, update]
  {{- end }}
  {{- if or $states $hasProfiles }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  {{- if $states }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ join ", " $states }}]
    verbs: [get, update]
  {{- end }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  {{- end }}
  {{- if $hasProfiles }}
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, update, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete{{ if $profilesHost }}, get{{ end }}]
  {{- end }}
  {{- if $credentials }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ join ", " $credentials }}]
    verbs: [get]
  {{- end }}
  {{- if or $drains $probes }}
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  {{- end }}
  {{- if $drains }}
  - apiGroups: [""]
    resources: [events]
    verbs: [watch]
  {{- end }}
  {{- if $jobGroups }}
  - apiGroups: [{{ $jobGroups | uniq | sortAlpha | join ", " }}]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  {{- end }}
  {{- if or $states $hasProfiles $jobGroups }}
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  {{- end }}
  {{- if has "batch.volcano.sh" $jobGroups }}
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get]
  - apiGroups: [""]
    resources: [services, configmaps]
    verbs: [get]
  {{- end }}
  {{- if and $atHome (or $.Values.pools $.Values.profiles) }}
  {{- $usage := printf "%s-record-usage" (include "podpool.name" $) }}
  {{- if not (or $states $hasProfiles) }}
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  {{- end }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $usage }}{{ range until 58 }}, {{ $usage }}-{{ . }}{{ end }}]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ include "podpool.name" $ }}-record-timings, {{ include "podpool.name" $ }}-record-spare]
    verbs: [get, update]
  {{- end }}
  {{- if and $atHome $.Values.profiles }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ include "podpool.name" $ }}-record-endings]
    verbs: [get, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $role }}
  {{- if not $atHome }}
  namespace: {{ $namespace | quote }}
  {{- end }}
  labels:
    {{- include "podpool.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ include "podpool.serviceAccount" $ }}
    {{- if not $atHome }}
    namespace: {{ $home | quote }}
    {{- end }}
{{- end }}
{{- end }}
