# shellcheck shell=bash
# Shared by the demos of the Python package.
# shellcheck source=scripts/common.sh
source scripts/common.sh

export PYTHONPATH=$PWD/python
unset PODPOOL_TOKEN PODPOOL_TOKEN_FILE PODPOOL_POOL

work=$(mktemp -d)
started=() # The last comes first.
finish() {
  local status=$? pid
  for pid in "${started[@]}"; do
    kill "$pid" 2>/dev/null || true
    wait "$pid" || true
  done
  ((status == 0)) || tail -n 30 "$work"/*.log >&2
  rm -rf "$work"
}
trap finish EXIT

# start NAME COMMAND...: runs it until the demo ends, with its output in $work/NAME.log.
start() {
  "${@:2}" >"$work/$1.log" 2>&1 &
  started=("$!" "${started[@]}")
}

# first_match NAME SED_PATTERN: waits for a line of that log, and prints the pattern's group.
first_match() {
  local deadline=$((SECONDS + 60))
  until sed -n "s/$2/\1/p" "$work/$1.log" 2>/dev/null | grep -m 1 .; do
    ((SECONDS < deadline)) || die "timed out waiting for the $1"
    sleep 0.1
  done
}

free_port() { python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'; }

# start_daemon CONFIGURATION
start_daemon() {
  start daemon podpool serve --config "$1" --listen 127.0.0.1:0 --state-dir "$work/state"
  PODPOOL_URL=$(first_match daemon '.* listening url=\([^ ]*\).*')
  export PODPOOL_URL
}

show_what_podpool_did() {
  say "What podpool did"
  grep -E 'created worker|deleted worker' "$work/daemon.log"
}
