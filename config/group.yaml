# A shared installation: each user makes private pools from these profiles, within one budget.
# The same file serves as the Helm chart's values. For a JupyterHub, take deploy/jupyterhub instead.
budget:
  cpu: 200
  memory: 800Gi
  perUser: {pods: 40, pools: 5}
profiles:
  dask:
    description: A cluster for PodPoolCluster(profile="dask"), which can outlive its notebook.
    max: 50
    drainTimeout: 10m # A busy worker has this long to give way to another user.
    parameters: &dask-parameters
      image: {type: string, default: "ghcr.io/dask/dask:2026.8.0", pattern: "ghcr\\.io/dask/.+"}
      memory: {type: quantity, default: 4Gi, min: 256Mi, max: 32Gi}
      threads: {type: integer, default: 2, min: 1, max: 8}
    scheduler:
      kind: dask
      worker: {cpu: 1, memory: 4Gi}
    worker: &dask-worker
      image: "{{image}}"
      cpu: "{{threads}}"
      memory: "{{memory}}"
      runAsUser: 1000
      runAsNonRoot: true
      automountServiceAccountToken: false
      args:
        - dask
        - worker
        - $(PODPOOL_SCHEDULER)
        - --name=$(POD_NAME)
        - --host=[$(POD_IP)]
        - --nthreads={{threads}}
        - --memory-limit={{memory}}
        - --death-timeout=60
        - --no-dashboard
  dask-in-process:
    description: Only workers. The scheduler runs in the user's process, and ends with it.
    max: 50
    drainTimeout: 10m
    parameters:
      <<: *dask-parameters
      scheduler: {type: address, description: PodPoolCluster fills this in.}
    worker:
      <<: *dask-worker
      args:
        - dask
        - worker
        - "{{scheduler}}"
        - --name=$(POD_NAME)
        - --host=[$(POD_IP)]
        - --nthreads={{threads}}
        - --memory-limit={{memory}}
        - --death-timeout=60
        - --no-dashboard
  parsl:
    description: Blocks for PodPoolProvider(profile="parsl").
    mode: blocks
    max: 20
    expireAfter: 1m
    parameters:
      memory: {type: quantity, default: 2Gi, min: 256Mi, max: 32Gi}
    worker:
      image: registry.example/parsl-worker:1
      cpu: 1
      memory: "{{memory}}"
      runAsUser: 1000
      runAsNonRoot: true
      automountServiceAccountToken: false
      gracePeriod: 2s
