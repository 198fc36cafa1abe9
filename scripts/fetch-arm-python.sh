#!/usr/bin/env bash
# usage: scripts/fetch-arm-python.sh armv7|aarch64
# Unpacks Debian's Python, pip and NumPy for that target into the cache, for testing wheels, and prints the folder.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

[[ $# = 1 && ($1 = armv7 || $1 = aarch64) ]] || usage
architecture=$(debian_architecture_of "$1")
root=$EDGEINFER_CACHE/arm-python/$architecture
if [ ! -e "$root/complete" ]; then
  need dpkg-deb:dpkg
  say "fetching Debian's $architecture Python"
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  foreign_apt apt-get "$architecture" "$work" update
  foreign_apt apt-get "$architecture" "$work" install -y --download-only --no-install-recommends \
    python3-numpy python3-pip >&2
  mkdir -p "$root"
  for package in "$work"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  touch "$root/complete"
fi
echo "$root"
