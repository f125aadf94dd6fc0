#!/usr/bin/env bash
# g++ 12 miscompiles some coroutine code that clang does not, and only a sanitizer shows it.
set -euo pipefail
# shellcheck source=scripts/common.sh
source scripts/common.sh

need_packages python3-pytest python3-yaml curl openssl
compiler="-DCMAKE_CXX_COMPILER=g++ -DCMAKE_BUILD_TYPE=None"
build_in build-sanitize "$compiler -DPODPOOL_SANITIZE=ON -DPODPOOL_WERROR=ON" podpool unit_tests simulation
export PODPOOL_BINARY=$PWD/build-sanitize/podpool

say "Unit tests and a short simulation, under sanitizers"
PODPOOL_SEEDS=20 ctest --test-dir build-sanitize --output-on-failure --no-tests=error --parallel 2
say "The daemon on the local backend, under sanitizers"
/usr/bin/python3 -m pytest -m "not tooling" tests/local
if [[ -z $(why_no_cluster) ]]; then
  say "The Kubernetes client, under sanitizers"
  tests/cluster/lab with python -m pytest -n 3 --dist loadgroup -m sanitize tests/cluster
fi
