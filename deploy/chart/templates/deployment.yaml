{{- $scheme := include "podpool.scheme" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "podpool.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "podpool.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "podpool.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- /* The daemon could reload instead, but a rollout tells Helm if the file is bad. */}}
        checksum/config: {{ include "podpool.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "podpool.serviceAccount" . }}
      # A Service named podpool would set PODPOOL_PORT and the like.
      enableServiceLinks: false
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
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
              {{- include "podpool.selector" . | nindent 14 }}
      containers:
        - name: podpool
          image: {{ include "podpool.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --config=/etc/podpool/config/podpool.yaml
            - --log-format={{ .Values.log.format }}
            - --log-level={{ .Values.log.level }}
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            # For `kubectl exec ... -- podpool status`.
            - name: PODPOOL_TOKEN_FILE
              value: /etc/podpool/tokens/token
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: api, containerPort: 8780}
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: {{ upper $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ upper $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # SIGTERM closes the listener at once, so the Service must drop this pod first.
            preStop:
              sleep: {seconds: 5}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/podpool/config, readOnly: true}
            - {name: tokens, mountPath: /etc/podpool/tokens, readOnly: true}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/podpool/tls, readOnly: true}
            {{- end }}
            {{- range $index, $secret := .Values.demandSecrets }}
            - {name: demand-{{ $index }}, mountPath: {{ printf "/etc/podpool/demand/%s" $secret | quote }}, readOnly: true}
            {{- end }}
      volumes:
        {{- range $index, $secret := .Values.demandSecrets }}
        - name: demand-{{ $index }}
          secret:
            secretName: {{ $secret | quote }}
        {{- end }}
        - name: config
          configMap:
            name: {{ include "podpool.name" . }}
        - name: tokens
          projected:
            sources:
              - secret:
                  name: {{ include "podpool.tokenSecret" . }}
              {{- range .Values.auth.extraTokens }}
              - secret:
                  name: {{ .secret | quote }}
                  items:
                    - key: {{ .key | default "token" | quote }}
                      path: {{ include "podpool.extraTokenPath" . | quote }}
              {{- end }}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret:
            secretName: {{ . | quote }}
        {{- end }}
