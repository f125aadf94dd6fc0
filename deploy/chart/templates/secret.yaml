{{- if not .Values.auth.existingSecret }}
{{- $name := include "podpool.tokenSecret" . }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels:
    {{- include "podpool.labels" . | nindent 4 }}
data:
  {{- range list "token" "read-only-token" }}
  {{ . }}: {{ get $stored . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
