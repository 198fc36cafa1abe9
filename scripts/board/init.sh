#!/bin/sh
# Process 1 of the emulated Pi. QEMU does not exit when this guest stops, so the last line tells the host to end it.
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
verdict=PASSED
cd /work || verdict=FAILED
for target in armv7 aarch64; do
  printf '## %s\n\n' $target
  sh checks.sh "./edgeinfer-$target" || verdict=FAILED
done
echo "EMULATED PI: $verdict"
sleep 600
