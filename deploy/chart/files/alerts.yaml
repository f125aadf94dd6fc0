# Prometheus alert rules, for a scrape job named podpool. The chart puts in its own job's name.
groups:
  - name: podpool
    rules:
      # Not by reason: a shortfall that keeps changing its reason is still one shortfall. The
      # budget's is as the operator meant it, unless the next alert fires.
      - alert: PodpoolShortfall
        expr: sum by (namespace, job, pool, profile) (podpool_shortfall_workers{job="podpool", reason!="Budget"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ if $labels.pool }}Pool {{ $labels.pool }}{{ else }}A pool of profile {{ $labels.profile }}{{ end }} has been short of workers for 15 minutes."
          action: Run `podpool status {{ $labels.pool }}`, which gives the reason in the cluster's words.

      - alert: PodpoolBelowShare
        expr: sum by (namespace, job, pool, profile) (podpool_below_share_workers{job="podpool"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ if $labels.pool }}Pool {{ $labels.pool }}{{ else }}A pool of profile {{ $labels.profile }}{{ end }}
            has been below its fair share for 15 minutes.
            {{- range printf "sum by (state) (podpool_budget_holding_pods{job=%q, namespace=%q}) > 0" $labels.job $labels.namespace | query | sortByLabel "state" }}
            Room is held by {{ .Value }} {{ .Labels.state }} pods.{{ end }}
          action: Run `podpool status`. Busy workers keep their places for drainTimeout, or with none for as long as they are busy.
      - alert: PodpoolPodsStuckTerminating
        expr: sum by (namespace, job, pool, profile) (podpool_stuck_terminating_workers{job="podpool"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pods of {{ if $labels.pool }}pool {{ $labels.pool }}{{ else }}profile {{ $labels.profile }}{{ end }} are still there long after they were deleted.
          action: Look at their node and their finalizers. If the node is gone for good, delete it, or force their deletion.
      - alert: PodpoolWorkersFailing
        expr: sum by (namespace, job, pool, profile) (increase(podpool_workers_failed_total{job="podpool"}[10m])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Workers of {{ if $labels.pool }}pool {{ $labels.pool }}{{ else }}profile {{ $labels.profile }}{{ end }} keep failing.
          action: Read the failures in `podpool status {{ $labels.pool }}`; set keepFailed to keep their logs.

      - alert: PodpoolDemandUnknown
        expr: sum by (namespace, job, pool, profile) (podpool_demand_unknown_pools{job="podpool"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ if $labels.pool }}Pool {{ $labels.pool }}{{ else }}A pool of profile {{ $labels.profile }}{{ end }}
            cannot tell how much work there is.
            {{- range printf "podpool_demand_unknown_pools{job=%q, namespace=%q, pool=%q, profile=%q}" $labels.job $labels.namespace $labels.pool $labels.profile | query | sortByLabel "reason" }}
            Cause: {{ .Labels.reason }}.{{ end }}
          action: Run `podpool status {{ $labels.pool }}` for the details. Meanwhile `podpool goal` sets its size.
      - alert: PodpoolBusyProbeUnclear
        expr: sum by (namespace, job, pool, profile) (podpool_unclear_probe_workers{job="podpool"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Workers of {{ if $labels.pool }}pool {{ $labels.pool }}{{ else }}profile {{ $labels.profile }}{{ end }} cannot go, because their busyProbe gives no clear answer.
          action: Run `podpool status {{ $labels.pool }}`, and mend the probe or `podpool retire` them.

      - alert: PodpoolNoLeader
        expr: max by (namespace, job) (podpool_leader{job="podpool"}) == 0 or absent(podpool_leader{job="podpool"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No podpool replica leads, so no pool is scaled or repaired.
          action: See that the replicas run, and read their logs for why they cannot write the Lease.

      # A healthy watch is opened again at least every 90 seconds.
      - alert: PodpoolWatchStale
        expr: max by (namespace, job, pool, profile) (podpool_watch_age_seconds{job="podpool"}) > 180
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ if $labels.pool }}Pool {{ $labels.pool }}{{ else }}A pool of profile {{ $labels.profile }}{{ end }} gets no news of its pods."
          action: Check the API server, and run `podpool check` for the right to list and watch pods.

      - alert: PodpoolReloadRejected
        expr: min by (namespace, job) (podpool_config_last_reload_successful{job="podpool"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: podpool rejected its new configuration, and runs on with the old one.
          action: Mend what "reload rejected" names in the log, before a replica restarts and fails on it.
