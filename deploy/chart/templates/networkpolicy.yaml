{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "podpool.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "podpool.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: api
      from:
        # Standbys pass requests to the leader.
        - podSelector:
            matchLabels:
              {{- include "podpool.selector" . | nindent 14 }}
        - podSelector:
            matchLabels:
              podpool/client: "true"
        {{- range include "podpool.hostingNamespaces" . | splitList " " | compact }}
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ . | quote }}
          podSelector:
            matchExpressions:
              - {key: podpool/scheduler, operator: Exists}
        {{- end }}
        {{- with .Values.networkPolicy.from }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
