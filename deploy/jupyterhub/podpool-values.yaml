# For podpool's chart, as the release `podpool` in the hub's namespace. docs/start/hub.md has the steps.
image:
  repository: registry.example/podpool
auth:
  jupyterhub: {url: "http://hub:8081/hub/api"}
podLabels:
  hub.jupyter.org/network-access-hub: "true" # The hub's policy admits this label.

networkPolicy:
  enabled: true
  workers:
    enabled: true
    egress:
      # The internet, but neither private networks nor a cloud's metadata service.
      - to:
          - ipBlock:
              cidr: 0.0.0.0/0
              except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]

budget:
  cpu: 200
  memory: 800Gi
  perUser: {pods: 40, pools: 5}
  overrides:
    - {groups: [staff], weight: 3, perUser: {pods: 100}}

x-parameters: &parameters
  image:
    description: By default, the notebook's own.
    defaultFrom: JUPYTER_IMAGE_SPEC
    default: registry.example/notebooks/base:1
    pattern: registry\.example/notebooks/.+
  cores: {type: number, default: 1, min: 0.1, max: 8}
  memory: {type: quantity, default: 4Gi, min: 256Mi, max: 32Gi}
  environment: {type: env, description: Variables for the workers.}

x-worker: &worker
  image: "{{image}}"
  cpu: "{{cores}}"
  memory: "{{memory}}"
  # As in the notebook, so that both can write the same files.
  runAsUser: 1000
  runAsGroup: 100
  runAsNonRoot: true
  automountServiceAccountToken: false
  volumeClaims: [{claim: homes, mountPath: /home/jovyan, subPath: "{{owner.slug}}"}]
  workingDir: /home/jovyan
  env: {HOME: /home/jovyan}

profiles:
  dask:
    description: A cluster for PodPoolCluster(profile="dask"), which can outlive its notebook.
    namespace: podpool-workers
    max: 100
    drainTimeout: 10m # A busy worker has this long to give way to another user.
    idleTimeout: 1h
    parameters: *parameters
    scheduler:
      kind: dask
      worker: {cpu: 1, memory: 4Gi}
    worker:
      <<: *worker
      args:
        - dask
        - worker
        - $(PODPOOL_SCHEDULER)
        - --name=$(POD_NAME)
        - --host=[$(POD_IP)]
        - --memory-limit={{memory}}
        - --death-timeout=60
        - --no-dashboard
  parsl:
    description: Blocks for PodPoolProvider(profile="parsl").
    namespace: podpool-workers
    mode: blocks
    max: 20
    expireAfter: 1m
    parameters: *parameters
    worker:
      <<: *worker
      gracePeriod: 2s
