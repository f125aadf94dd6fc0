# Two pools on Kubernetes: one in the short form, and one with a full pod template.
namespace: dask
pools:
  dask:
    selector: app=dask,component=worker
    max: 200
    shrinkDelay: 30s
    startupTimeout: 10m
    keepFailed: 3
    worker:
      image: ghcr.io/dask/dask:2026.8.0
      namePrefix: dask-worker-
      args: [dask, worker, "tcp://dask-scheduler:8786", --nthreads, 2, --name, "$(POD_NAME)"]
      cpu: 2
      memory: {limit: 8Gi, reserve: 1Gi}

  render:
    min: 1
    max: 20
    maxStarting: 5
    template:
      metadata:
        generateName: render-
      spec:
        containers:
          - name: render
            image: registry.example/render:4
            resources:
              limits: {nvidia.com/gpu: 1}
