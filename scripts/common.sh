# shellcheck shell=bash
# Shared by the scripts behind ./dev, which run from the project's root.

say() { printf '\n==> %s\n' "$*" >&2; }

die() {
  echo "dev: $*" >&2
  exit 1
}

# Installs those of these Debian packages that are missing.
need_packages() {
  local package missing=() sudo=()
  command -v dpkg-query >/dev/null || {
    echo "dev: this is not Debian; make sure that you have the like of: $*" >&2
    return
  }
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  say "Installing Debian packages${sudo[*]:+ through sudo}: ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_build_packages() {
  need_packages clang-19 g++ cmake ninja-build ccache mold libboost1.81-dev libboost-url1.81-dev \
    libssl-dev nlohmann-json3-dev libspdlog-dev prometheus-cpp-dev libyaml-cpp-dev libcli11-dev \
    libsimdjson-dev libarchive-dev libre2-dev pkg-config libgtest-dev libgmock-dev
}

# build_in DIR "CMAKE OPTIONS" TARGET...
build_in() {
  local dir=$1 options
  read -ra options <<<"$2"
  need_build_packages
  export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1 # So that checkouts share a cache.
  export CCACHE_SLOPPINESS=pch_defines,time_macros # Which a precompiled header needs.
  say "Building ${*:3} in $dir/"
  # A folder that was configured by hand keeps its own generator and compiler.
  [[ -f $dir/CMakeCache.txt ]] || cmake -B "$dir" -G Ninja --log-level=WARNING "${options[@]}" \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=mold
  cmake --build "$dir" --parallel "${JOBS:-$(nproc)}" --target "${@:3}"
}

build() { build_in build -DCMAKE_CXX_COMPILER=clang++-19 "$@"; }

# Puts a podpool on PATH. A first look does not wait for the optimiser, which doubles the time.
build_for_demo() {
  local dir=build-quick type=None
  [[ ! -f build/CMakeCache.txt ]] || dir=build type=Release
  build_in "$dir" "-DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=$type" podpool
  export PATH=$PWD/$dir:$PATH
}

# Prints why the test cluster cannot run here, or nothing if it can.
why_no_cluster() {
  if ((EUID != 0)); then
    echo "they need root, to make network namespaces"
  elif ! command -v micromamba >/dev/null; then
    echo "they need micromamba, to install Kubernetes, Dask and Parsl from conda-forge"
  fi
}

# need_conda NAME PACKAGE...: puts a conda-forge environment on PATH, making it if need be.
need_conda() {
  local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/podpool/$1
  command -v micromamba >/dev/null || die "this needs micromamba, to install from conda-forge: ${*:2}"
  if [[ $(cat "$prefix/packages" 2>/dev/null) != "${*:2}" ]]; then
    say "Installing from conda-forge into $prefix: ${*:2}"
    rm -rf "$prefix"
    micromamba create -yq -p "$prefix" -c conda-forge "${@:2}" || die "micromamba could not install that"
    echo "${*:2}" >"$prefix/packages"
  fi
  export PATH=$prefix/bin:$PATH
}

# Pinned, because a new release of either may find new faults. mypy reads Dask's and Parsl's types.
need_python_linters() { need_conda lint ruff=0.16 mypy=2.3 distributed parsl; }
