#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=scripts/demo-common.sh
source scripts/demo-common.sh

build_for_demo
need_conda dask python=3.12 distributed

port=$(free_port)
sed "s/:8786/:$port/" config/dask-local.yaml >"$work/podpool.yaml"

say "Starting the daemon with config/dask-local.yaml, whose workers are processes on this machine"
start_daemon "$work/podpool.yaml"

say "Starting dask scheduler --preload podpool.dask"
start scheduler dask scheduler --preload podpool.dask --host 127.0.0.1 --port "$port" \
  --no-dashboard --dashboard-address 127.0.0.1:0
address=$(first_match scheduler '.*Scheduler at: *\(tcp[^ ]*\).*')

python scripts/demo_dask.py "$address"
show_what_podpool_did
