#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=scripts/common.sh
source scripts/common.sh

why=$(why_no_cluster)
[[ -z $why ]] || die "cannot run the benchmarks: $why"
need_packages wrk rabbitmq-server
build podpool micro_bench
(($#)) || set -- burst latency dask large pools group group-full neighbour turnover bodies http model \
  fairness run hosted hosted-pools gateway spare queues polling churn demand race race-unseen plugin

# The ReplicaSet that podpool races is unthrottled, and pods on an imaginary node are left alone.
export LAB_CONTROLLER_FLAGS='--kube-api-qps=100000 --kube-api-burst=100000
  --controllers=*,-pod-garbage-collector-controller'
export PYTHONPATH=$PWD/tests:$PWD/python
for name; do
  say "Benchmark: $name"
  if [[ -f tests/bench/dask_${name%-*}.py ]]; then
    (need_conda frames python=3.12 distributed pandas pyarrow && python -m "bench.dask_${name%-*}" "$name")
    continue
  fi
  mode=api
  [[ ! $name =~ ^(run|hosted|gateway|spare|queues)$ ]] || mode=node
  # A cluster of its own, so that no benchmark pays for another's leftovers.
  LAB_MODE=$mode tests/cluster/lab with python -m bench "$name"
done
