#!/usr/bin/env bash
# Runs clang-tidy on these files as one translation unit. Nearly all of its time goes to library
# headers, which it then reads once. File-local names must therefore differ within a batch.
set -euo pipefail

others=()
for file in "${@:2}"; do others+=(--extra-arg=-include "--extra-arg=$PWD/$file"); done
clang-tidy-19 -p build-lint --quiet --extra-arg=-I{"$PWD","$PWD/lib","$PWD/build-lint/lib"} \
  --extra-arg=-DPODPOOL_VERSION='"0"' "${others[@]}" "$1" 2>&1 |
  sed '/ generated\.$/d'
