#!/usr/bin/env bash
# usage: scripts/test-emulated-pi.sh
# Boots Debian's 64-bit kernel on QEMU's Raspberry Pi 3B and runs the board checks there, with both ARM programs.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

readonly TIME_LIMIT=1200
[ $# -eq 0 ] || usage
need qemu-system-aarch64:qemu-system-arm cpio dpkg-deb:dpkg
work=$(mktemp -d)
qemu=
trap '[ -z "$qemu" ] || kill "$qemu" 2>/dev/null; rm -rf "$work"' EXIT

# With package lists of its own, so that the system's architectures stay as they are.
fetch_guest_files() {
  say "fetching Debian's arm64 kernel and BusyBox"
  mkdir -p "$work/apt/lists/partial" "$1"
  touch "$work/apt/status"
  local apt=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::lists=$work/apt/lists"
    -o "Dir::State::status=$work/apt/status" -o "Dir::Cache=$work/apt" -o "APT::Sandbox::User=$(id -un)")
  apt-get "${apt[@]}" update
  local kernel
  kernel=$(apt-cache "${apt[@]}" depends linux-image-arm64 | awk '/Depends: linux-image/ {print $2}')
  (cd "$work/apt" && apt-get "${apt[@]}" download "$kernel" busybox-static)
  for package in "$work"/apt/*.deb; do dpkg-deb --extract "$package" "$work/apt/root"; done
  cp "$work"/apt/root/boot/vmlinuz-* "$1/kernel"
  cp "$(find "$work/apt/root" -name bcm2837-rpi-3-b.dtb)" "$1/board.dtb"
  cp "$(find "$work/apt/root" -type f -path '*/bin/busybox')" "$1/busybox"
}

guest=$EDGEINFER_CACHE/emulated-pi
[ -f "$guest/busybox" ] || fetch_guest_files "$guest"

mkdir -p "$work"/root/{bin,dev,proc,sys}
cp "$guest/busybox" "$work/root/bin"
ln -s busybox "$work/root/bin/sh"
cp "$ROOT/scripts/board/init.sh" "$work/root/init"
stage_board_files "$work/root/work"
for target in armv7 aarch64; do
  "$ROOT/scripts/build.sh" $target
  cp "$ROOT/build/$target/edgeinfer" "$work/root/work/edgeinfer-$target"
done
(cd "$work/root" && find . | cpio --quiet --create --format=newc --owner=0:0) >"$work/initramfs"

say "booting the emulated Pi 3"
touch "$work/console"
timeout $TIME_LIMIT qemu-system-aarch64 -M raspi3b -nic none -display none -monitor none -serial "file:$work/console" \
  -kernel "$guest/kernel" -dtb "$guest/board.dtb" -initrd "$work/initramfs" -append "console=ttyAMA0 quiet loglevel=1" &
qemu=$!
while kill -0 $qemu 2>/dev/null && ! grep -qaE '^EMULATED PI: [A-Z]{6}|Kernel panic' "$work/console"; do sleep 1; done
tr -d '\r' <"$work/console"
grep -qa '^EMULATED PI: PASSED' "$work/console" || die "the checks failed on the emulated Pi, or did not finish"
