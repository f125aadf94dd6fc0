# For `promtool test rules`.
rule_files: [../../deploy/chart/files/alerts.yaml]
tests:
  - name: a shortfall counts through a change of reason, and a short one does not
    interval: 1m
    input_series:
      - series: 'podpool_shortfall_workers{job="podpool", namespace="a", pool="dask", reason="Starting"}'
        values: 3x9 0x20
      - series: 'podpool_shortfall_workers{job="podpool", namespace="a", pool="dask", reason="Unschedulable"}'
        values: 0x9 3x10 0x9
      - series: 'podpool_shortfall_workers{job="podpool", namespace="a", pool="quick", reason="Starting"}'
        values: 9x9 0x20
    alert_rule_test:
      - {alertname: PodpoolShortfall, eval_time: 14m}
      - alertname: PodpoolShortfall
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: podpool, namespace: a, pool: dask}
            exp_annotations:
              summary: Pool dask has been short of workers for 15 minutes.
              action: Run `podpool status dask`, which gives the reason in the cluster's words.
      - {alertname: PodpoolShortfall, eval_time: 22m}

  - name: a pool below its share, beside one that the budget holds to its share
    interval: 1m
    input_series:
      - series: 'podpool_below_share_workers{job="podpool", namespace="a", profile="dask"}'
        values: 4x20 0x9
      - series: 'podpool_below_share_workers{job="podpool", namespace="a", pool="held"}'
        values: 0x30
      - series: 'podpool_budget_holding_pods{job="podpool", namespace="a", state="busy"}'
        values: 3x30
      - series: 'podpool_budget_holding_pods{job="podpool", namespace="a", state="terminating"}'
        values: 2x30
      - series: 'podpool_budget_holding_pods{job="podpool", namespace="a", state="block"}'
        values: 0x30
      - series: 'podpool_stuck_terminating_workers{job="podpool", namespace="a", pool="held"}'
        values: 2x30
    alert_rule_test:
      - {alertname: PodpoolBelowShare, eval_time: 14m}
      - alertname: PodpoolBelowShare
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: podpool, namespace: a, profile: dask}
            exp_annotations:
              summary: A pool of profile dask has been below its fair share for 15 minutes. Room is held by 3 busy pods. Room is held by 2 terminating pods.
              action: Run `podpool status`. Busy workers keep their places for drainTimeout, or with none for as long as they are busy.
      - {alertname: PodpoolBelowShare, eval_time: 22m}
      - alertname: PodpoolPodsStuckTerminating
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: podpool, namespace: a, pool: held}
            exp_annotations:
              summary: Pods of pool held are still there long after they were deleted.
              action: Look at their node and their finalizers. If the node is gone for good, delete it, or force their deletion.

  - name: workers that keep failing, beside a pool with two bad ones
    interval: 1m
    input_series:
      - series: 'podpool_workers_failed_total{job="podpool", namespace="a", pool="dask"}'
        values: 0+2x20 40x20
      - series: 'podpool_workers_failed_total{job="podpool", namespace="a", pool="calm"}'
        values: 0x9 2x30
    alert_rule_test:
      - {alertname: PodpoolWorkersFailing, eval_time: 4m}
      - alertname: PodpoolWorkersFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: podpool, namespace: a, pool: dask}
            exp_annotations:
              summary: Workers of pool dask keep failing.
              action: Read the failures in `podpool status dask`; set keepFailed to keep their logs.
      - {alertname: PodpoolWorkersFailing, eval_time: 35m}

  - name: a handover is quiet, and a lasting vacancy is not
    interval: 1m
    input_series:
      - series: 'podpool_leader{job="podpool", namespace="a", instance="one"}'
        values: 1 1 0x20
      - series: 'podpool_leader{job="podpool", namespace="a", instance="two"}'
        values: 0 0 0 1x6 0x10
    alert_rule_test:
      - {alertname: PodpoolNoLeader, eval_time: 2m}
      - {alertname: PodpoolNoLeader, eval_time: 8m}
      - alertname: PodpoolNoLeader
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, job: podpool, namespace: a}
            exp_annotations:
              summary: No podpool replica leads, so no pool is scaled or repaired.
              action: See that the replicas run, and read their logs for why they cannot write the Lease.

  - name: no replica at all
    interval: 1m
    input_series:
      - series: 'podpool_leader{job="podpool", namespace="a", instance="one"}'
        values: 1x4 stale
    alert_rule_test:
      - {alertname: PodpoolNoLeader, eval_time: 4m}
      - alertname: PodpoolNoLeader
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: podpool}
            exp_annotations:
              summary: No podpool replica leads, so no pool is scaled or repaired.
              action: See that the replicas run, and read their logs for why they cannot write the Lease.

  - name: a watch that has gone silent, beside an idle one
    interval: 1m
    input_series:
      - series: 'podpool_watch_age_seconds{job="podpool", namespace="a", pool="dask"}'
        values: 0+60x10
      - series: 'podpool_watch_age_seconds{job="podpool", namespace="a", pool="idle"}'
        values: 89x10
    alert_rule_test:
      - {alertname: PodpoolWatchStale, eval_time: 3m}
      - alertname: PodpoolWatchStale
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: podpool, namespace: a, pool: dask}
            exp_annotations:
              summary: Pool dask gets no news of its pods.
              action: Check the API server, and run `podpool check` for the right to list and watch pods.

  - name: a rejected reload on one replica, until it is mended
    interval: 1m
    input_series:
      - series: 'podpool_config_last_reload_successful{job="podpool", namespace="a", instance="one"}'
        values: 1 0x9 1x5
      - series: 'podpool_config_last_reload_successful{job="podpool", namespace="a", instance="two"}'
        values: 1x16
    alert_rule_test:
      - {alertname: PodpoolReloadRejected, eval_time: 4m}
      - alertname: PodpoolReloadRejected
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: podpool, namespace: a}
            exp_annotations:
              summary: podpool rejected its new configuration, and runs on with the old one.
              action: Mend what "reload rejected" names in the log, before a replica restarts and fails on it.
      - {alertname: PodpoolReloadRejected, eval_time: 12m}

  - name: a source that fails in changing ways, and a probe that never answers
    interval: 1m
    input_series:
      - series: 'podpool_demand_unknown_pools{job="podpool", namespace="a", pool="thumbs", reason="TimedOut"}'
        values: 1x2 stale
      - series: 'podpool_demand_unknown_pools{job="podpool", namespace="a", pool="thumbs", reason="Credentials"}'
        values: _x3 1x5 stale
      - series: 'podpool_demand_unknown_pools{job="podpool", namespace="a", pool="brief", reason="NoNumber"}'
        values: _x4 1x3 stale
      - series: 'podpool_unclear_probe_workers{job="podpool", namespace="a", profile="work"}'
        values: 2x20
    alert_rule_test:
      - {alertname: PodpoolDemandUnknown, eval_time: 4m}
      - alertname: PodpoolDemandUnknown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: podpool, namespace: a, pool: thumbs}
            exp_annotations:
              summary: "Pool thumbs cannot tell how much work there is. Cause: Credentials."
              action: Run `podpool status thumbs` for the details. Meanwhile `podpool goal` sets its size.
      - {alertname: PodpoolDemandUnknown, eval_time: 11m}
      - alertname: PodpoolBusyProbeUnclear
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: podpool, namespace: a, profile: work}
            exp_annotations:
              summary: Workers of profile work cannot go, because their busyProbe gives no clear answer.
              action: Run `podpool status `, and mend the probe or `podpool retire` them.
