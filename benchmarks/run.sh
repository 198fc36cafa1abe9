#!/usr/bin/env bash
# usage: benchmarks/run.sh [--no-host] [--no-arm] [--chart FILE.svg] [MODEL...]
# Sets up the peers, makes the models, checks every output, and prints the tables of docs/performance.md.
# A MODEL is an .onnx file or a test case's folder, and replaces the usual ones.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../scripts/lib/common.sh"

[[ ${1:-} != -h && ${1:-} != --help ]] || usage
here=$ROOT/benchmarks/runtimes
work=$EDGEINFER_CACHE/benchmark
export ORT_DISABLE_TELEMETRY=1
mkdir -p "$work"
for target in host armv7 aarch64; do "$ROOT/scripts/build.sh" "$target"; done
need qemu-arm:qemu-user /usr/bin/time:time mmdebstrap unzip
python=$(need_python "$here/requirements.txt")

# once NAME COMMAND... makes $work/NAME, unless an earlier run has.
once() {
  [ ! -e "$work/$1/complete" ] || return 0
  say "preparing $1"
  rm -rf "${work:?}/$1"
  "${@:2}" "$work/$1" >&2
  touch "$work/$1/complete"
}

make_models() {
  local torch=$work/torch
  if command -v micromamba >/dev/null; then # PyPI's torch brings gigabytes of CUDA.
    micromamba create -q -y -p "$torch" -c conda-forge python=3.12 'pytorch=*=cpu*' 'torchvision=*=cpu*' onnx onnxruntime
  else
    python3 -m venv "$torch" && "$torch/bin/pip" install -q torch torchvision onnx onnxruntime
  fi
  "$torch/bin/python" "$here/make_models.py" "$1"
  rm -rf "$torch"
}

# Only its program is needed, and not the torch that it asks for.
fetch_pnnx() { "$python/bin/pip" install -q --no-deps --target "$1" "pnnx==$(sed -n 's/^ncnn==1.0.//p' "$here/requirements.txt")"; }

fetch_aarch64_wheel() {
  "$python/bin/pip" download -q --no-deps --platform manylinux_2_28_aarch64 --dest "$1" "$(grep onnxruntime "$here/requirements.txt")"
  unzip -qj "$1"/*.whl '*/libonnxruntime.so*' -d "$1"
}

# ONNX Runtime has no 32-bit wheel. This also gives its C header.
fetch_debian_armhf() {
  local mirror
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | head -n 1)
  mmdebstrap --quiet --variant=extract --architectures=armhf --include=libonnxruntime-dev trixie "$1" "$mirror"
}

once models make_models
once pnnx fetch_pnnx
once aarch64 fetch_aarch64_wheel
once armhf fetch_debian_armhf
headers=$(dirname "$(find "$work/armhf" -name onnxruntime_c_api.h)")
for pair in host:cc armv7:arm-linux-gnueabihf-gcc aarch64:aarch64-linux-gnu-gcc; do
  "${pair#*:}" -O2 -I "$headers" "$here/ort_run.c" -o "$work/ort_run-${pair%:*}"
done
cc -O2 -shared -fPIC "$here/guest_cost.c" -o "$work/guest_cost.so"
exec "$python/bin/python" "$here/compare.py" --work "$work" --shared "$EDGEINFER_SHARED" "$@"
