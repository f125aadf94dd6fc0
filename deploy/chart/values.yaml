# These four are exactly as in the daemon's configuration file.
pools: {}
profiles: {}
budget: {}
jobs: {}

# Secrets for the sources of `demand`. Each key becomes the file /etc/podpool/demand/SECRET/KEY.
demandSecrets: []

image:
  # Build the Dockerfile, and push it where the cluster can pull it.
  repository: podpool
  tag: ""  # Default: the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads; the others pass requests to it and stand by.
replicas: 2

auth:
  # A Secret of yours with the key `token`. If empty, the chart makes one and keeps its values
  # through upgrades. That needs the cluster, so set this wherever `helm template` is used.
  existingSecret: ""
  # More tokens, such as {secret: dask-token, key: token, pools: [dask], readOnly: false},
  # or for a user, {secret: maps-token, user: maps}.
  extraTokens: []
  # To take users' JupyterHub tokens: {url: "http://hub:8081/hub/api"}.
  jupyterhub: {}

tls:
  # A kubernetes.io/tls Secret. If set, the daemon speaks only HTTPS.
  secretName: ""
  # Its key with the authority, such as ca.crt, if hosted schedulers would not trust it otherwise.
  caKey: ""

# The way in for Dask Gateway's client, and from outside the pod network. See docs/gateway.md.
gateway:
  # With auth.existingSecret, that needs the key `read-only-token` too.
  enabled: false
  profile: dask  # What new_cluster() makes.
  replicas: 2
  service:
    type: ClusterIP
    port: 8000
    annotations: {}
  tls:
    # A kubernetes.io/tls Secret. If set, its HTTP is HTTPS.
    secretName: ""
    scrapeConfig: {}  # The tlsConfig of its ServiceMonitor.
  # An Ingress carries only HTTP. Set proxyAddress to where clients reach the Service itself.
  ingress:
    enabled: false
    className: ""
    host: ""
    path: /
    tlsSecretName: ""
    annotations: {}
  proxyAddress: ""  # HOST:PORT
  startTimeout: 10m
  drainSeconds: 600  # How long a replica that stops keeps its connections.
  maxConnections: 10000
  maxOwnerConnections: 2500
  podLabels: {}
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 512Mi}

log:
  format: text
  level: info

# Listen on IPv6, for clusters whose pods have no IPv4 address.
ipv6: false

service:
  type: ClusterIP
  port: 8780
  annotations: {}

serviceAccount:
  create: true
  name: ""  # Default: the release's full name.
  annotations: {}

rbac:
  create: true

resources:
  requests: {cpu: 50m, memory: 64Mi}
  limits: {memory: 512Mi}

podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

podAnnotations: {}
podLabels: {}
extraEnv: []
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
fullnameOverride: ""

podDisruptionBudget:
  enabled: true

networkPolicy:
  # Admits the replicas, pods of this namespace labelled podpool/client=true, hosted schedulers,
  # and `from`.
  enabled: false
  from: []  # NetworkPolicy peers, such as Prometheus's namespace.
  workers:
    # Lets the pods of users' pools talk only with each other, with those labelled pods and with
    # DNS, and reach `egress`. Their hosted schedulers reach podpool too.
    enabled: false
    egress: []  # NetworkPolicy egress rules, such as one for the internet.

# These two need the Prometheus operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  tlsConfig: {}
prometheusRule:
  enabled: false
  labels: {}

grafanaDashboard:
  # A ConfigMap for Grafana's dashboard sidecar.
  enabled: false
  labels: {grafana_dashboard: "1"}
