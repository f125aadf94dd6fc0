{{- /* `--reuse-values` may bring no `gateway`. */}}
{{- $gateway := .Values.gateway | default dict }}
{{- if $gateway.enabled }}
{{- $profile := get (.Values.profiles | default dict) $gateway.profile | default dict }}
{{- if ne (dig "scheduler" "kind" "" $profile) "dask" }}
{{- fail (printf "gateway.profile: %q must be one of profiles, with scheduler: {kind: dask}" $gateway.profile) }}
{{- end }}
{{- $scheme := empty $gateway.tls.secretName | ternary "http" "https" }}
{{- $trustsOwnCa := and .Values.tls.secretName .Values.tls.caKey }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "podpool.gatewayMetadata" . | nindent 2 }}
spec:
  replicas: {{ $gateway.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "podpool.gatewaySelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "podpool.gatewaySelector" . | nindent 8 }}
        podpool/client: "true"
        {{- with $gateway.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $gateway.drainSeconds 10 }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "podpool.gatewaySelector" . | nindent 14 }}
      containers:
        - name: gateway
          image: {{ include "podpool.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - gateway
            - --listen={{ .Values.ipv6 | ternary "[::]" "0.0.0.0" }}:8000
            - --server={{ include "podpool.serviceUrl" . }}
            - --token-file=/etc/podpool/tokens/read-only-token
            - --profile={{ $gateway.profile }}
            - --start-timeout={{ $gateway.startTimeout }}
            - --drain-timeout={{ $gateway.drainSeconds | int }}s
            - --max-connections={{ $gateway.maxConnections | int }}
            - --max-owner-connections={{ $gateway.maxOwnerConnections | int }}
            - --log-format={{ .Values.log.format }}
            - --log-level={{ .Values.log.level }}
            {{- with $gateway.proxyAddress }}
            - {{ printf "--proxy-address=%s" . | quote }}
            {{- end }}
            {{- if $trustsOwnCa }}
            - --ca-file=/etc/podpool/daemon/ca.crt
            {{- end }}
            {{- if $gateway.tls.secretName }}
            - --tls-cert-file=/etc/podpool/tls/tls.crt
            - --tls-key-file=/etc/podpool/tls/tls.key
            {{- end }}
          ports:
            - {name: gateway, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /healthz, port: gateway, scheme: {{ upper $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: gateway, scheme: {{ upper $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # SIGTERM closes the listener at once, so the Service must drop this pod first.
            preStop:
              sleep: {seconds: 5}
          resources:
            {{- toYaml $gateway.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: token, mountPath: /etc/podpool/tokens, readOnly: true}
            {{- if $trustsOwnCa }}
            - {name: daemon, mountPath: /etc/podpool/daemon, readOnly: true}
            {{- end }}
            {{- if $gateway.tls.secretName }}
            - {name: tls, mountPath: /etc/podpool/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: token
          secret:
            secretName: {{ include "podpool.tokenSecret" . }}
            items: [{key: read-only-token, path: read-only-token}]
        {{- if $trustsOwnCa }}
        - name: daemon
          secret:
            secretName: {{ .Values.tls.secretName | quote }}
            items: [{key: {{ .Values.tls.caKey | quote }}, path: ca.crt}]
        {{- end }}
        {{- with $gateway.tls.secretName }}
        - name: tls
          secret:
            secretName: {{ . | quote }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "podpool.gatewayMetadata" . | nindent 2 }}
  {{- with $gateway.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $gateway.service.type }}
  selector:
    {{- include "podpool.gatewaySelector" . | nindent 4 }}
  ports:
    # A mesh must not take it for HTTP alone.
    - {name: tcp-gateway, port: {{ $gateway.service.port }}, targetPort: gateway, appProtocol: tcp}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "podpool.gatewayMetadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "podpool.gatewaySelector" . | nindent 6 }}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "podpool.gatewayName" . }}
  labels:
    {{- merge (include "podpool.gatewaySelector" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "podpool.gatewaySelector" . | nindent 6 }}
  endpoints:
    - port: tcp-gateway
      scheme: {{ $scheme }}
      interval: {{ .Values.serviceMonitor.interval }}
      {{- with $gateway.tls.scrapeConfig }}
      tlsConfig:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- if $gateway.ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "podpool.gatewayMetadata" . | nindent 2 }}
  {{- with $gateway.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $gateway.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- $host := required "gateway.ingress.host is needed" $gateway.ingress.host }}
  {{- with $gateway.ingress.tlsSecretName }}
  tls:
    - {hosts: [{{ $host | quote }}], secretName: {{ . | quote }}}
  {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          - path: {{ $gateway.ingress.path | quote }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "podpool.gatewayName" . }}
                port: {name: tcp-gateway}
{{- end }}
{{- end }}
