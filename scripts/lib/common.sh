# shellcheck shell=bash
# Sourced by every script: paths, messages, and installing what is missing.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export EDGEINFER_CACHE=${EDGEINFER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/edgeinfer}
# Optional: published models, under models/. Tests that need them are skipped without.
export EDGEINFER_SHARED=${EDGEINFER_SHARED:-$(dirname "$ROOT")/shared}

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "$(basename "$0")" "$*" >&2
  exit 1
}

# Prints the comment at the top of the calling script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

version() { sed -n 's/^project(edgeinfer VERSION \([0-9.]*\).*/\1/p' "$ROOT/CMakeLists.txt"; }

# A compiler job takes up to 700 MB, and a Pi has more cores than it has memory for.
job_count() {
  local by_memory
  by_memory=$(awk '/^MemTotal/ {print int($2 / 700000)}' /proc/meminfo)
  echo $((by_memory < 1 ? 1 : by_memory < $(nproc) ? by_memory : $(nproc)))
}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# need WHAT[:PACKAGE]... installs the Debian package of each command, or absolute path, that is not there.
need() {
  local item missing=()
  for item in "$@"; do
    command -v "${item%%:*}" >/dev/null || [[ $item = /* && -e ${item%%:*} ]] || missing+=("${item##*:}")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  command -v apt-get >/dev/null || die "install these first: ${missing[*]}"
  [[ -z ${EDGEINFER_NO_SUDO:-} || $(id -u) = 0 ]] || die "run this first: sudo apt-get install ${missing[*]}"
  say "installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

need_toolchain() {
  local compiler
  case $1 in
    host)
      compiler=g++
      [ "$(uname -m)" != x86_64 ] || need nasm
      ;;
    armv7) compiler=arm-linux-gnueabihf-g++:g++-arm-linux-gnueabihf ;;
    aarch64) compiler=aarch64-linux-gnu-g++:g++-aarch64-linux-gnu ;;
    sanitize)
      compiler=clang++:clang
      need "$compiler"
      need "$(clang++ -print-file-name="libclang_rt.fuzzer-$(uname -m).a" | sed 's|^[^/]|/&|'):libclang-rt-dev"
      ;;
    *) die "the target must be host, armv7 or aarch64, not '$1'" ;;
  esac
  need "$compiler" cmake ninja:ninja-build ccache protoc:protobuf-compiler python3 git \
    /etc/ssl/certs/ca-certificates.crt:ca-certificates
}

# need_python FILE makes a cached virtual environment for a requirements file, and prints its folder.
need_python() {
  local folder
  folder=$EDGEINFER_CACHE/python/$(sha256sum "$1" | cut -c1-12)
  if [ ! -e "$folder/complete" ]; then
    need python3
    python3 -c 'import ensurepip' 2>/dev/null || need /nonexistent:python3-venv
    say "installing the Python packages of $1"
    { python3 -m venv --clear "$folder" && "$folder/bin/pip" install -q --no-compile -r "$1"; } >&2 || die "cannot install $1"
    touch "$folder/complete"
  fi
  echo "$folder"
}

# The emulated board that stands for a target.
board_of() { if [ "$1" = armv7 ]; then echo pi2; else echo pi4; fi; }

debian_architecture_of() { if [ "$1" = armv7 ]; then echo armhf; else echo arm64; fi; }

# foreign_apt apt-get|apt-cache ARCHITECTURE FOLDER ARGUMENT... keeps its package lists and downloads in FOLDER, so
# that the system's architectures stay as they are.
foreign_apt() {
  mkdir -p "$3"/{lists,archives}/partial
  touch "$3/status"
  "$1" -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::State::lists=$3/lists" \
    -o "Dir::State::status=$3/status" -o "Dir::Cache=$3" -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1 "${@:4}"
}

# stage_board_files FOLDER gathers what scripts/board/checks.sh needs, apart from the program.
stage_board_files() {
  mkdir -p "$1/cases"
  cp "$ROOT/scripts/board/checks.sh" "$1"
  cp -r "$ROOT"/{examples/fashion,tests/cases/seeds/*,tests/cases/regressions/misaligned_raw_data} "$1/cases"
}

write_checksums() {
  local tool=(sha256sum)
  command -v sha256sum >/dev/null || tool=(shasum -a 256) # macOS, where only the container build runs.
  (cd "$1" && shopt -s nullglob && "${tool[@]}" -- *.tar.gz *.deb *.whl | tee SHA256SUMS)
}
