#!/usr/bin/env bash
# usage: scripts/test.sh [--full]
# Installs what is missing, builds all three targets, and runs the tests: everything on the host, and the C++ tests
# and the small cases both under the sanitizers and on each Pi's core under qemu-user.
# --full adds the ARM libraries, the minimal programs, the fuzzers, every model and ONNX's own suite on ARM, every model
# under the sanitizers, the packages, the SSH validation and a whole emulated Pi 3.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

case "$*" in
  "") selection=(-m "not full") ;;
  --full) selection=() ;;
  *) usage ;;
esac

build() { "$ROOT/scripts/build.sh" "$@"; }
build host edgeinfer edgeinfer_tests libraries
for target in armv7 aarch64 sanitize; do build "$target" edgeinfer edgeinfer_tests; done
need qemu-arm:qemu-user readelf:binutils pkg-config:pkgconf
if [ "$*" = --full ]; then
  for target in armv7 aarch64; do
    build "$target" libraries
    build "$target-minimal" edgeinfer libraries
  done
  build sanitize edgeinfer_fuzz
  need ffmpeg systemd-analyze:systemd /usr/sbin/mosquitto:mosquitto mosquitto_pub:mosquitto-clients ssh:openssh-client /usr/sbin/sshd:openssh-server
fi
python=$(need_python "$ROOT/tests/requirements.txt")
cd "$ROOT"
ORT_DISABLE_TELEMETRY=1 exec "$python/bin/python" -m pytest -n "$(job_count)" "${selection[@]}"
