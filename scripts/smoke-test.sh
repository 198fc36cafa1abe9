#!/usr/bin/env bash
# usage: scripts/smoke-test.sh armv7|aarch64 [DIST]
# Checks the packages in DIST (by default dist/): unpacks each into an empty folder, and runs its program on its
# example under qemu-user.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

[[ ${1:-} = armv7 || ${1:-} = aarch64 ]] || usage
target=$1
dist=$(realpath "${2:-$ROOT/dist}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

(cd "$dist" && sha256sum --check --quiet SHA256SUMS)
dpkg-deb --extract "$dist/edgeinfer_$(version)_$(debian_architecture_of "$target").deb" "$work/deb"
tar -C "$work" -xf "$dist/edgeinfer-$(version)-$target.tar.gz"
diff -r "$work/deb/usr" "$work/edgeinfer-$(version)-$target" || die "the tarball and the .deb differ"

edgeinfer() { "$ROOT/scripts/emulate.sh" "$(board_of "$target")" "$work/deb/usr/bin/edgeinfer" "$@"; }
cd "$work/deb/usr/share/edgeinfer/examples/fashion"
edgeinfer doctor
edgeinfer test .
edgeinfer run model.onnx boot.png --labels labels.txt --top 1 | grep 'ankle boot'
say "the $target packages work under qemu-user"
