#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=scripts/common.sh
source scripts/common.sh

need_packages clang-format-19 git
need_python_linters
git ls-files -z -co --exclude-standard '*.cpp' '*.hpp' | xargs -0 clang-format-19 -i
ruff check --quiet --select I --fix
ruff format --quiet
