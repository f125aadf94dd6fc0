#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=scripts/common.sh
source scripts/common.sh

# Whether pytest's arguments name the tests to run, rather than only options.
names_tests() { [[ " $*" == *" tests/"* ]]; }

need_browser() { need_packages chromium chromium-driver chromium-sandbox python3-selenium; }

unit_suite() {
  build unit_tests simulation
  say "Unit tests and simulation"
  ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
}

local_suite() {
  need_packages python3-pytest python3-yaml curl openssl prometheus rabbitmq-server dpkg-dev file
  need_browser
  build podpool
  say "The daemon on the local backend"
  names_tests "$@" || set -- tests/local "$@"
  /usr/bin/python3 -m pytest "$@"
}

cluster_suite() {
  local why
  why=$(why_no_cluster)
  if [[ -n $why ]]; then
    say "SKIPPED the tests on a real cluster, and those with Dask and Parsl: $why"
    [[ ${CI:-} != true ]] || die "with CI=true a skip is a failure"
    return
  fi
  need_packages rabbitmq-server redis-server
  need_browser
  build podpool
  say "The daemon on a real cluster"
  names_tests "$@" || set -- -n 5 --dist loadgroup tests/cluster tests/python "$@"
  tests/cluster/lab with python -m pytest "$@"
}

# Fails if the tests that $1 names must be skipped.
has_micromamba() {
  command -v micromamba >/dev/null && return
  say "SKIPPED $1: they need micromamba"
  [[ ${CI:-} != true ]] || die "with CI=true a skip is a failure"
  return 1
}

oldest_pytest() (
  need_conda oldest python=3.12 distributed=2025.1.0 parsl=2025.8.18 numpy cryptography pytest \
    pytest-xdist pyyaml
  python -m pytest "$@"
)

oldest_suite() {
  has_micromamba "the tests with the oldest Dask and Parsl" || return 0
  build podpool
  say "The Python package with the oldest Dask and Parsl"
  names_tests "$@" || set -- -n 4 tests/python/test_{dask,parsl}_*.py "$@"
  oldest_pytest "$@"
}

wheel_suite() {
  has_micromamba "the tests of the wheel" || return 0
  scripts/wheel.sh
  say "The wheel, installed outside the checkout"
  oldest_pytest tests/wheel "$@"
}

case ${1:-all} in
  unit | local | cluster | oldest | wheel) "$1_suite" "${@:2}" ;;
  all)
    for suite in unit local cluster oldest wheel; do "${suite}_suite"; done
    ;;
  *) die "there is no suite '$1'; choose unit, local, cluster, oldest or wheel" ;;
esac
