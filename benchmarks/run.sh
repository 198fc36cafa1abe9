#!/usr/bin/env bash
# usage: benchmarks/run.sh [--only STAGE,...] [--programs FOLDER] [--jobs N] [--write] [MODEL...]
# Sets up the peers, makes the models, checks every output, and prints the tables of docs/performance.md.
#   --only STAGE,...   of pi4, pi3, pi5, pi2 (emulated) and host, start, published, sizes (timed here)
#   --no-host, --no-arm  leave out the timed or the emulated stages
#   --programs FOLDER  build nothing, and take FOLDER/{host,aarch64,armv7}/edgeinfer
#   --jobs N           emulate this many runs at once; by default 1
#   --write            put the tables in docs/performance.md and README.md, and draw docs/cost.svg
#   --chart FILE.svg   draw the chart there
#   --export FOLDER    measure nothing, and put there what validate-on-pi.sh takes to a board
# A MODEL is an .onnx file or a test case's folder, and replaces the usual ones.
# Emulated figures are kept until the runtime, the model or the method changes.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"

here=$ROOT/benchmarks/runtimes
work=$EDGEINFER_CACHE/benchmark
stages=pi4,pi3,pi5,pi2,host,start,published,sizes programs='' passed=() models=()
while [ $# -gt 0 ]; do
  case $1 in
    --no-host) stages=pi4,pi3,pi5,pi2 ;;
    --no-arm) stages=host,start,published,sizes ;;
    --write) passed+=("$1") ;;
    --only | --programs | --jobs | --chart | --export)
      [ $# -ge 2 ] || usage
      case $1 in
        --only) stages=$2 ;;
        --programs) programs=$2 ;;
        --export) stages='' passed+=("$1" "$2") ;;
        *) passed+=("$1" "$2") ;;
      esac
      shift
      ;;
    -*) usage ;;
    *) models+=("$1") ;;
  esac
  shift
done
[[ ,$stages =~ ^(,(pi[2-5]|host|start|published|sizes))*,?$ ]] || die "--only $stages names an unknown stage; see --help"

export ORT_DISABLE_TELEMETRY=1
mkdir -p "$work"
python=$(need_python "$here/requirements.txt")

wanted() { [[ ,$stages, =~ ,($1), ]]; }

pinned() { sed -n "s/^$1==//p" "$here/requirements.txt"; }

# once NAME COMMAND... makes $work/NAME, unless an earlier run has.
once() {
  [ ! -e "$work/$1/complete" ] || return 0
  say "preparing $1"
  rm -rf "${work:?}/$1"
  "${@:2}" "$work/$1" >&2
  touch "$work/$1/complete"
}

build() { [ -n "$programs" ] || "$ROOT/scripts/build.sh" "$1"; }

make_models() {
  local torch=$work/torch
  if command -v micromamba >/dev/null; then # PyPI's torch brings gigabytes of CUDA.
    micromamba create -q -y -p "$torch" -c conda-forge python=3.12 pip 'pytorch=*=cpu*' 'torchvision=*=cpu*'
  else
    python3 -m venv "$torch" && "$torch/bin/pip" install -q torch torchvision
  fi
  "$torch/bin/python" -m pip install -q onnx onnxruntime opencv-python-headless matplotlib psutil pyyaml requests scipy
  "$torch/bin/python" -m pip install -q --no-deps ultralytics==8.4.190 # Its own choice of OpenCV needs a desktop's libraries.
  "$torch/bin/python" "$here/make_models.py" "$1"
  rm -rf "$torch"
}

# Only its program is needed, and not the torch that it asks for.
fetch_pnnx() { "$python/bin/pip" install -q --no-deps --target "$1" "pnnx==$(pinned ncnn | cut -d. -f3)"; }

# Debian 12's LLVM has no model of the Pi 5's core.
fetch_llvm() {
  command -v micromamba >/dev/null || die "the estimates need conda-forge's llvm-tools: install micromamba, or use --no-arm"
  micromamba create -q -y -p "$1" -c conda-forge llvm-tools=22
}

# fetch_wheel TARGET PEER FOLDER unpacks the wheel for the emulated Python.
fetch_wheel() {
  local minor platforms=()
  for minor in 17 24 27 28 31; do platforms+=(--platform "manylinux_2_${minor}_${1/armv7/armv7l}"); done
  "$python/bin/pip" install -q --no-deps --no-compile --only-binary :all: --target "$3" "${platforms[@]}" \
    --python-version "$(readlink "$work/python-$1/usr/bin/python3" | tr -dc 0-9.)" "$2==$(pinned "$2")"
}

# fetch_wheels TARGET PEER...
fetch_wheels() {
  local peer root
  root=$("$ROOT/scripts/fetch-arm-python.sh" "$1")
  ln -sfn "$root" "$work/python-$1"
  for peer in "${@:2}"; do once "$1-$peer-$(pinned "$peer")" fetch_wheel "$1" "$peer"; done
}

# ONNX Runtime has no 32-bit wheel. This also gives its C header.
fetch_debian_armhf() {
  local mirror
  need mmdebstrap
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | head -n 1)
  mmdebstrap --quiet --variant=extract --architectures=armhf --include=libonnxruntime-dev trixie "$1" "$mirror"
}

# build_ort_run TARGET COMPILER
build_ort_run() {
  once armhf fetch_debian_armhf
  "$2" -O2 -I "$(dirname "$(find "$work/armhf" -name onnxruntime_c_api.h)")" "$here/ort_run.c" -o "$work/ort_run-$1"
}

# build_library NAME COMPILER replaces the file in one step, since another run may be using it.
build_library() { "$2" -O2 -shared -fPIC "$here/$1.c" -o "$work/$1.$$" && mv "$work/$1.$$" "$work/$1.so"; }

[ ${#models[@]} -gt 0 ] || once models make_models
once "pnnx-$(pinned ncnn)" fetch_pnnx
if wanted 'host|start|published|sizes'; then build host; fi
if wanted start; then
  need /usr/bin/time:time
  build_ort_run host cc
fi
if wanted 'pi[2-5]'; then
  need qemu-arm:qemu-user aarch64-linux-gnu-g++:g++-aarch64-linux-gnu
  build_library four_cores aarch64-linux-gnu-gcc
fi
if wanted 'pi[3-5]'; then
  build aarch64
  once llvm fetch_llvm
  fetch_wheels aarch64 onnxruntime ncnn mnn ai-edge-litert
  build_library guest_trace cc
fi
if wanted pi2; then
  build armv7
  need arm-linux-gnueabihf-g++:g++-arm-linux-gnueabihf
  fetch_wheels armv7 ncnn
  build_ort_run armv7 arm-linux-gnueabihf-gcc
  build_library guest_cost cc
fi
exec "$python/bin/python" "$here/compare.py" --work "$work" --shared "$EDGEINFER_SHARED" --stages "$stages" \
  --programs "${programs:-$ROOT/build}" "${passed[@]}" "${models[@]}"
