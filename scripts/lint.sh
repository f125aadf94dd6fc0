#!/usr/bin/env bash
# With files, clang-tidy reads only those. It is by far the slowest step.
set -euo pipefail
# shellcheck source=scripts/common.sh
source scripts/common.sh

files() { git ls-files -z -co --exclude-standard "$@"; }

# forbid WHY PATTERN PATHSPEC...
forbid() {
  ! git grep --untracked -nE "$2" -- "${@:3}" || die "$1"
}

need_packages clang-format-19 clang-tidy-19 shellcheck git
need_python_linters

say "Layering"
forbid "Beast belongs in lib/net" 'boost/beast' '*.cpp' '*.hpp' ':!lib/net'
forbid "a relative include gets round the layers" '#include "\.\./' '*.cpp' '*.hpp'
forbid "decisions are made without I/O" 'boost/asio' \
  lib/{base,input,pool,demand,pods,budget,profiles,config,ports,election,control}
forbid "clocks are read in lib/io only" '_clock::now|this_thread::sleep' lib cli daemon gateway ':!lib/io'
forbid "g++ 12 miscompiles braces, lambdas and ?: beside co_await" \
  'co_await[^;]*(\{.*\}|\] *[({]| \? )| \? .*co_await' '*.cpp' '*.hpp'

say "clang-format, shellcheck, ruff and mypy"
files '*.cpp' '*.hpp' | xargs -0 clang-format-19 --dry-run -Werror
files dev .ci/run '*.sh' tests/cluster/lab | xargs -0 shellcheck -x
ruff check --quiet
ruff format --quiet --diff
mypy --strict --config-file python/pyproject.toml python/podpool scripts/*.py tests/cluster/image.py

say "clang-tidy"
# Only for what it generates. Its compile_commands.json must have an entry for each file.
need_build_packages
cmake -B build-lint -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 \
  -DCMAKE_UNITY_BUILD=OFF -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
cmake --build build-lint --target python_zip
batch() { files "$@" | sort -rz | xargs -0 echo; } # The first lends its compiler flags to the rest.
if (($#)); then
  printf '%s\n' "$@"
else
  batch 'tests/*.cpp'
  batch 'daemon/*.cpp' 'cli/*.cpp' 'gateway/*.cpp'
  batch 'lib/io/*.cpp' 'lib/net/*.cpp' ':!lib/io/asio.cpp'
  batch 'lib/backend/*.cpp' 'lib/kube/*.cpp'
  batch 'lib/api/*.cpp' 'lib/runs/*.cpp' 'lib/jobs/*.cpp' 'lib/check/*.cpp'
  batch 'lib/*.cpp' ':!lib/'{io,net,backend,kube,api,runs,jobs,check}
fi | xargs -L 1 -P "${JOBS:-$(nproc)}" scripts/tidy.sh
