#!/usr/bin/env bash
# The version is set in CMakeLists.txt. This writes it to the files that must hold it as a literal.
#
#   scripts/version.sh            after editing CMakeLists.txt
#   scripts/version.sh --check    change nothing; show what differs, and fail if anything does
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/common.sh
source scripts/common.sh

mode=${1:-}
[[ $# -le 1 && ($mode == "" || $mode == --check) ]] || die "usage: scripts/version.sh [--check]"
number='[0-9]+\.[0-9]+\.[0-9]+'
version=$(sed -nE "s/^project\(podpool VERSION ($number) .*/\1/p" CMakeLists.txt)
[[ -n $version ]] || die "CMakeLists.txt gives no version like 1.2.3"
stale=()

# carry FILE PATTERN: the version is what follows each match of the pattern.
carry() {
  local text
  grep -qE "($2)$number" "$1" || die "$1 has no version after $2"
  text=$(sed -E "s#($2)$number#\1$version#g" "$1")
  if [[ $mode == --check ]]; then
    diff "$1" - <<<"$text" || stale+=("$1")
  else
    echo "$text" >"$1"
  fi
}

carry deploy/chart/Chart.yaml '^version: |^appVersion: '
carry deploy/podpool.yaml 'app.kubernetes.io/version: "?|image: "podpool:'
carry python/pyproject.toml '^version = "' # That folder is built without the rest.
carry docs/deployment.md 'REGISTRY/podpool:'

((${#stale[@]} == 0)) || die "not at $version: ${stale[*]}; run scripts/version.sh"
