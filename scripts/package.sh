#!/usr/bin/env bash
# usage: scripts/package.sh [host|armv7|aarch64]...
# Builds a tarball, a .deb and a Python wheel for each ARM target (by default both) into dist/, with checksums. For the
# host it builds only the wheel. It always adds the wheel that stands in for onnxruntime.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

readonly LARGEST_PROGRAM=7000000
[ $# -gt 0 ] || set -- armv7 aarch64
for target in "$@"; do [[ $target = host || $target = armv7 || $target = aarch64 ]] || usage; done
need dpkg-deb:dpkg xz:xz-utils
version=$(version)
dist=$ROOT/dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$dist"
umask 022
# Fixed times and owners make the packages repeatable.
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git -C "$ROOT" log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

for target in "$@"; do
  python3 "$ROOT/packaging/wheel_backend.py" "$target" "$dist" >/dev/null # It builds the target, too.
  [ "$target" != host ] || continue
  name=edgeinfer-$version-$target
  cmake --install "$ROOT/build/$target" --prefix "$work/$name" --strip >/dev/null
  gzip -9n "$work/$name/share/man/man1/edgeinfer.1"
  size=$(stat -c %s "$work/$name/bin/edgeinfer")
  [ "$size" -le $LARGEST_PROGRAM ] || die "the $target program has $size bytes, over the limit of $LARGEST_PROGRAM"
  tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -c "$name" |
    gzip -9n >"$dist/$name.tar.gz"

  architecture=$(debian_architecture_of "$target")
  mkdir -p "$work/$architecture/DEBIAN"
  mv "$work/$name" "$work/$architecture/usr"
  # The program is static, but the shared library needs the newest version of glibc that it names.
  glibc=$(grep -aoE 'GLIBC_2\.[0-9]+' "$work/$architecture/usr/lib/libedgeinfer.so" | sort -V | tail -n 1)
  sed -e "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/; s/@GLIBC@/${glibc#GLIBC_}/" \
    -e "s/@SIZE@/$(du -sk "$work/$architecture/usr" | cut -f1)/" \
    "$ROOT/packaging/control.in" >"$work/$architecture/DEBIAN/control"
  (cd "$work/$architecture" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  echo "activate-noawait ldconfig" >"$work/$architecture/DEBIAN/triggers"
  # xz, as older Raspberry Pi OS releases cannot unpack zstd.
  dpkg-deb -Zxz --root-owner-group --build "$work/$architecture" "$dist/edgeinfer_${version}_$architecture.deb" >/dev/null
  say "packaged $target: the program has $size bytes"
done
python3 "$ROOT/packaging/wheel_backend.py" stand-in "$dist" >/dev/null
write_checksums "$dist"
