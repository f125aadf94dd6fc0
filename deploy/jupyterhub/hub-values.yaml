# For the Zero to JupyterHub chart, beside your own values. docs/start/hub.md has the steps.
singleuser:
  image:
    name: registry.example/notebooks/base
    tag: "1"
  # Every home is a folder of one volume, which the workers mount too.
  # If your users have a volume each today, this hides their files: see "Homes" on that page.
  storage:
    type: static
    static: {pvcName: homes, subPath: "{username}"}
  extraEnv:
    PODPOOL_URL: http://podpool:8780
    # For JupyterLab's Dask sidebar.
    DASK_LABEXTENSION__FACTORY__MODULE: podpool.dask
    DASK_LABEXTENSION__FACTORY__CLASS: PodPoolCluster
    DASK_LABEXTENSION__FACTORY__KWARGS__PROFILE: dask
  extraLabels:
    podpool/client: "true" # podpool's policies admit this label.
  # Helm replaces lists, so add any rules that you have already to these two.
  networkPolicy:
    ingress:
      # On any port, since Parsl picks free ones.
      - from:
          - &workers
            namespaceSelector:
              matchLabels: {kubernetes.io/metadata.name: podpool-workers}
            podSelector:
              matchExpressions: [{key: podpool/profile, operator: Exists}]
    egress:
      - to: [*workers]
      - to:
          - podSelector:
              matchLabels: {app.kubernetes.io/name: podpool}
        ports: [{port: 8780}]
