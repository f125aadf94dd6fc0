#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=scripts/common.sh
source scripts/common.sh

seconds=${1:-180}
(($# > 1)) || set -- "$seconds" selector quantity duration address watch yaml

need_packages libclang-rt-19-dev
CXXFLAGS="-O1 -fsanitize=fuzzer-no-link" build_in build-fuzz \
  "-DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=None -DPODPOOL_SANITIZE=ON" fuzzer
for name in "${@:2}"; do
  say "Fuzzing $name for $seconds s"
  mkdir -p "build-fuzz/corpus/$name"
  PODPOOL_FUZZ=$name build-fuzz/tests/fuzzer -max_total_time="$seconds" -timeout=10 -verbosity=0 \
    -print_final_stats=1 -artifact_prefix="build-fuzz/$name-" "build-fuzz/corpus/$name"
done
