# Parsl blocks on Kubernetes, with every pod option of Parsl's own KubernetesProvider.
namespace: parsl
auth:
  tokens:
    - {file: /etc/podpool/token, pools: [parsl]}
pools:
  parsl:
    mode: blocks
    max: 50
    worker:
      image: registry.example/parsl-worker:1
      imagePullSecrets: [registry-login]
      namePrefix: parsl-
      shell: /bin/bash
      cpu: {request: 1, limit: 2}
      memory: {request: 250Mi, limit: 500Mi}
      runAsUser: 1000
      runAsGroup: 1000
      runAsNonRoot: true
      volumeClaims:
        - {claim: shared-data, mountPath: /data}
      serviceAccount: parsl-worker
      annotations: {example.org/team: chemistry}
      # Parsl's worker pool, as a container's first process, ignores SIGTERM.
      gracePeriod: 2s
