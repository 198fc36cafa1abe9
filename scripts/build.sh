#!/usr/bin/env bash
# usage: scripts/build.sh host|armv7|aarch64|sanitize [CMAKE_TARGET...]
# Installs what is missing and builds build/<target>/edgeinfer. host-minimal, armv7-minimal and aarch64-minimal
# build only inference and optimizing.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

[ $# -ge 1 ] || usage
target=$1
shift
need_toolchain "${target%-minimal}"

# The sanitized build links the host build's dependencies.
[[ $target != sanitize || -e $ROOT/build/host/build.ninja ]] || "$0" host

options=("-DEDGEINFER_WERROR=${EDGEINFER_WERROR:-OFF}")
[ "$target" != sanitize ] || options=(-DEDGEINFER_WERROR=OFF) # The other three builds judge the warnings.
# 32-bit Raspberry Pi OS compiles for ARMv6 unless told otherwise, and may run on a 64-bit kernel.
if [[ $target = host* && $(g++ -dumpmachine) = arm-* ]]; then options+=(--toolchain "$ROOT/toolchains/armv7.cmake"); fi

cd "$ROOT"
CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(job_count)}
export CMAKE_BUILD_PARALLEL_LEVEL
mkdir -p build
exec 9>"build/$target.lock" # Tests call this script side by side.
flock 9
say "building for $target"
cmake --preset "$target" "${options[@]}" | { grep --line-buffered -E 'Building the dependencies' || true; } >&2
# Ninja prints a line per file when its output is not a terminal.
quiet=()
[ -t 2 ] || quiet=(-- --quiet)
cmake --build --preset "$target" --target "${@:-edgeinfer}" "${quiet[@]}" >&2
