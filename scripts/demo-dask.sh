#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=scripts/common.sh
source scripts/common.sh

build_for_demo
need_conda dask python=3.12 distributed
export PYTHONPATH=$PWD/python
unset PODPOOL_TOKEN PODPOOL_TOKEN_FILE PODPOOL_POOL

work=$(mktemp -d)
scheduler='' daemon=''
finish() {
  local status=$? pid
  for pid in $scheduler $daemon; do
    kill "$pid" 2>/dev/null || true
    wait "$pid" || true
  done
  ((status == 0)) || tail -n 30 "$work"/*.log >&2
  rm -rf "$work"
}
trap finish EXIT

# first_match FILE SED_PATTERN: waits for a line, and prints the pattern's group.
first_match() {
  local deadline=$((SECONDS + 60))
  until sed -n "s/$2/\1/p" "$1" 2>/dev/null | grep -m 1 .; do
    ((SECONDS < deadline)) || die "timed out waiting for $1"
    sleep 0.1
  done
}

port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
sed "s/:8786/:$port/" config/dask-local.yaml >"$work/podpool.yaml"

say "Starting the daemon with config/dask-local.yaml, whose workers are processes on this machine"
podpool serve --config "$work/podpool.yaml" --listen 127.0.0.1:0 --state-dir "$work/state" \
  2>"$work/daemon.log" &
daemon=$!
PODPOOL_URL=$(first_match "$work/daemon.log" '.* listening url=\([^ ]*\).*')
export PODPOOL_URL

say "Starting dask scheduler --preload podpool.dask"
dask scheduler --preload podpool.dask --host 127.0.0.1 --port "$port" \
  --no-dashboard --dashboard-address 127.0.0.1:0 2>"$work/scheduler.log" &
scheduler=$!
address=$(first_match "$work/scheduler.log" '.*Scheduler at: *\(tcp[^ ]*\).*')

python scripts/demo_dask.py "$address"

say "What podpool did"
grep -E 'created worker|deleted worker' "$work/daemon.log"
