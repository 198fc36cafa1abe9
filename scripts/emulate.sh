#!/usr/bin/env bash
# usage: scripts/emulate.sh pi2|pi3|pi3-32|pi4|pi5|pi5-32 PROGRAM [ARGUMENT...]
# Runs an ARM program under qemu-user on that board's core: pi2 and *-32 take the armv7 build, the others aarch64.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

[ $# -ge 2 ] || usage
armv8="fp asimd evtstrm crc32 cpuid"
armv7="half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32"
case $1 in
  pi2) set -- qemu-arm cortex-a7 0xc07 7 "$armv7" "${@:2}" ;;
  pi3) set -- qemu-aarch64 cortex-a53 0xd03 8 "$armv8" "${@:2}" ;;
  pi3-32) set -- qemu-arm max 0xd03 7 "$armv7 lpae evtstrm crc32" "${@:2}" ;; # qemu-arm has no 64-bit core.
  pi4) set -- qemu-aarch64 cortex-a72 0xd08 8 "$armv8" "${@:2}" ;;
  pi5) set -- qemu-aarch64 cortex-a76 0xd0b 8 "$armv8 atomics fphp asimdhp asimdrdm asimddp" "${@:2}" ;;
  pi5-32) set -- qemu-arm max 0xd0b 8 "$armv7 lpae evtstrm crc32" "${@:2}" ;;
  *) usage ;;
esac
qemu=$1 core=$2 part=$3 architecture=$4 features=$5
shift 5
need "$qemu:qemu-user"

# cpuinfo identifies the core from /proc and /sys, where qemu-user shows the host's. Files under -L take their place.
root=$EDGEINFER_CACHE/boards/$qemu-$part
if [ ! -d "$root" ]; then
  mkdir -p "$root.$$"/{proc,sys/devices/system/cpu}
  for processor in 0 1 2 3; do
    printf '%s\t: %s\n' processor $processor Features "$features" 'CPU implementer' 0x41 \
      'CPU architecture' "$architecture" 'CPU variant' 0x0 'CPU part' "$part" 'CPU revision' 3
    echo
  done >"$root.$$/proc/cpuinfo"
  for list in possible present online; do echo 0-3 >"$root.$$/sys/devices/system/cpu/$list"; done
  echo 255 >"$root.$$/sys/devices/system/cpu/kernel_max"
  mv -T "$root.$$" "$root" 2>/dev/null || rm -r "$root.$$"
fi
[ "$core" != max ] || named=$([ "$part" = 0xd03 ] && echo cortex-a53 || echo cortex-a76)
EDGEINFER_EMULATED_CORE=${named:-$core} exec "$qemu" -cpu "$core" -L "$root" "$@"
