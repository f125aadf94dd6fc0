#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=scripts/common.sh
source scripts/common.sh

case ${1:-plain} in
  dask | celery) exec "scripts/demo-$1.sh" ;;
  plain) ;;
  *) die "there is no demo '$1'; choose plain, dask or celery" ;;
esac

need_packages curl jq
build_for_demo

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

await() {
  local deadline=$((SECONDS + 30))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "timed out on: $*; the daemon said: $(cat "$work/log")"
    sleep 0.1
  done
}

api() { curl -fsS --noproxy '*' "$PODPOOL_URL$1" "${@:2}"; }
workers() { api /v1/pools/demo/workers | jq -r '.workers[].name'; }
settled_at() { api /v1/pools/demo | jq -e ".workers == {running: $1, pending: 0, terminating: 0}"; }
replaced() { ! workers | grep -qx "$1" && settled_at "$2"; }

work=$(mktemp -d)
say "Starting the daemon with config/local.yaml, whose workers are processes on this machine"
podpool serve --config config/local.yaml --listen 127.0.0.1:0 --state-dir "$work" 2>"$work/log" &
daemon=$!
trap 'kill "$daemon" 2>/dev/null; wait; rm -rf "$work"' EXIT
await grep -q listening "$work/log"
PODPOOL_URL=$(sed -n 's/.* listening url=\([^ ]*\).*/\1/p' "$work/log")
export PODPOOL_URL
unset PODPOOL_TOKEN PODPOOL_TOKEN_FILE

say "A scheduler asks for four workers"
show curl -fsS --noproxy '*' "$PODPOOL_URL/v1/pools/demo/scale_up" -d '{"n": 4}'
await settled_at 4
show podpool status

say "It retires one by name, which lowers the target"
show podpool retire demo "$(workers | sed -n 1p)"
await settled_at 3

say "One is killed, and podpool replaces it"
victim=$(workers | sed -n 1p)
await grep -q "$victim is up" "$work/log"
show kill -KILL "$(sed -n "s/.*$victim is up .* with pid \([0-9]*\).*/\1/p" "$work/log")"
await replaced "$victim" 3
show podpool status demo

say "The pool shrinks to zero"
show podpool scale demo 0 --wait
await settled_at 0

say "Some of its metrics"
api /metrics | grep -E '^podpool_(target_workers|workers\{|workers_[a-z]*_total.* [1-9])'

say "And its log"
cat "$work/log"
