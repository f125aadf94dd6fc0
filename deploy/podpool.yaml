# podpool with the Dask example's pool, made from the chart by scripts/manifest.sh. Set the image, then:
#   kubectl create secret generic podpool-token --from-literal=token="$(openssl rand -hex 20)"
#   kubectl apply -f podpool.yaml
# A pool's name is in two places: the ConfigMap, and the Role's podpool-state-NAME.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: podpool
  labels:
    app.kubernetes.io/name: podpool
    app.kubernetes.io/instance: "podpool"
    app.kubernetes.io/version: "0.3.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: podpool
      app.kubernetes.io/instance: "podpool"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podpool
  labels:
    app.kubernetes.io/name: podpool
    app.kubernetes.io/instance: "podpool"
    app.kubernetes.io/version: "0.3.0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: podpool
  labels:
    app.kubernetes.io/name: podpool
    app.kubernetes.io/instance: "podpool"
    app.kubernetes.io/version: "0.3.0"
data:
  podpool.yaml: |
    listen: "0.0.0.0:8780"
    leaseName: podpool
    auth:
      tokens:
        - file: /etc/podpool/tokens/token
    pools:
      dask:
        drainTimeout: 10m
        keepFailed: 3
        max: 50
        selector: app=dask,component=worker
        startupTimeout: 10m
        template:
          metadata:
            generateName: dask-worker-
          spec:
            automountServiceAccountToken: false
            containers:
            - args:
              - dask
              - worker
              - tcp://dask-scheduler:8786
              - --name=$(POD_NAME)
              - --host=[$(POD_IP)]
              - --nthreads=1
              - --memory-limit=2GiB
              - --death-timeout=60
              env:
              - name: HOME
                value: /tmp
              image: ghcr.io/dask/dask:2026.8.0
              name: worker
              resources:
                limits:
                  memory: 2Gi
                requests:
                  cpu: "1"
                  memory: 2Gi
              securityContext:
                allowPrivilegeEscalation: false
                capabilities:
                  drop:
                  - ALL
            enableServiceLinks: false
            securityContext:
              runAsNonRoot: true
              runAsUser: 1000
              seccompProfile:
                type: RuntimeDefault
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podpool
  labels:
    app.kubernetes.io/name: podpool
    app.kubernetes.io/instance: "podpool"
    app.kubernetes.io/version: "0.3.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [podpool]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podpool-state-dask]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [events]
    verbs: [watch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podpool-record-usage, podpool-record-usage-0, podpool-record-usage-1, podpool-record-usage-2, podpool-record-usage-3, podpool-record-usage-4, podpool-record-usage-5, podpool-record-usage-6, podpool-record-usage-7, podpool-record-usage-8, podpool-record-usage-9, podpool-record-usage-10, podpool-record-usage-11, podpool-record-usage-12, podpool-record-usage-13, podpool-record-usage-14, podpool-record-usage-15, podpool-record-usage-16, podpool-record-usage-17, podpool-record-usage-18, podpool-record-usage-19, podpool-record-usage-20, podpool-record-usage-21, podpool-record-usage-22, podpool-record-usage-23, podpool-record-usage-24, podpool-record-usage-25, podpool-record-usage-26, podpool-record-usage-27, podpool-record-usage-28, podpool-record-usage-29, podpool-record-usage-30, podpool-record-usage-31, podpool-record-usage-32, podpool-record-usage-33, podpool-record-usage-34, podpool-record-usage-35, podpool-record-usage-36, podpool-record-usage-37, podpool-record-usage-38, podpool-record-usage-39, podpool-record-usage-40, podpool-record-usage-41, podpool-record-usage-42, podpool-record-usage-43, podpool-record-usage-44, podpool-record-usage-45, podpool-record-usage-46, podpool-record-usage-47, podpool-record-usage-48, podpool-record-usage-49, podpool-record-usage-50, podpool-record-usage-51, podpool-record-usage-52, podpool-record-usage-53, podpool-record-usage-54, podpool-record-usage-55, podpool-record-usage-56, podpool-record-usage-57]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podpool-record-timings, podpool-record-spare]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podpool
  labels:
    app.kubernetes.io/name: podpool
    app.kubernetes.io/instance: "podpool"
    app.kubernetes.io/version: "0.3.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: podpool
subjects:
  - kind: ServiceAccount
    name: podpool
---
apiVersion: v1
kind: Service
metadata:
  name: podpool
  labels:
    app.kubernetes.io/name: podpool
    app.kubernetes.io/instance: "podpool"
    app.kubernetes.io/version: "0.3.0"
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: podpool
    app.kubernetes.io/instance: "podpool"
  ports:
    - name: api
      port: 8780
      targetPort: api
      appProtocol: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: podpool
  labels:
    app.kubernetes.io/name: podpool
    app.kubernetes.io/instance: "podpool"
    app.kubernetes.io/version: "0.3.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: podpool
      app.kubernetes.io/instance: "podpool"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: podpool
        app.kubernetes.io/name: podpool
        app.kubernetes.io/version: 0.3.0
      annotations:
        checksum/config: "e8b043da8d339b441dfc5a6f9a7f35a8b58b8b7a4b17008dda41100100971323"
    spec:
      serviceAccountName: podpool
      # A Service named podpool would set PODPOOL_PORT and the like.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: podpool
              app.kubernetes.io/instance: "podpool"
      containers:
        - name: podpool
          image: "podpool:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --config=/etc/podpool/config/podpool.yaml
            - --log-format=text
            - --log-level=info
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            # For `kubectl exec ... -- podpool status`.
            - name: PODPOOL_TOKEN_FILE
              value: /etc/podpool/tokens/token
          ports:
            - {name: api, containerPort: 8780}
          readinessProbe:
            httpGet: {path: /readyz, port: api, scheme: HTTP}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: api, scheme: HTTP}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # SIGTERM closes the listener at once, so the Service must drop this pod first.
            preStop:
              sleep: {seconds: 5}
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/podpool/config, readOnly: true}
            - {name: tokens, mountPath: /etc/podpool/tokens, readOnly: true}
      volumes:
        - name: config
          configMap:
            name: podpool
        - name: tokens
          projected:
            sources:
              - secret:
                  name: podpool-token
