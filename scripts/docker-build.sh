#!/usr/bin/env bash
# usage: scripts/docker-build.sh armv7|aarch64|all [--base-image IMAGE | --bootstrap]
# Cross-builds the packages into dist/ in a container, with docker, podman or buildah, whichever works.
#   --base-image IMAGE  a Debian 12 or later image to build on
#   --bootstrap         make that image from apt's mirror, where no registry can be reached (needs root)
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

case ${1:-} in
  armv7 | aarch64) targets=("$1") ;;
  all) targets=(armv7 aarch64) ;;
  *) usage ;;
esac

choose_builder() {
  local tool
  for tool in docker podman; do
    if [ "${1:-}" != --bootstrap ] && command -v $tool >/dev/null && $tool info >/dev/null 2>&1; then
      builder=("$tool" build)
      export DOCKER_BUILDKIT=1
      return
    fi
  done
  need buildah
  # These two need no daemon, no container runtime and no overlay file system.
  export BUILDAH_ISOLATION=${BUILDAH_ISOLATION:-chroot} STORAGE_DRIVER=${STORAGE_DRIVER:-vfs}
  builder=(buildah build --layers)
}

bootstrap_image() {
  buildah inspect --type image "$1" >/dev/null 2>&1 && return
  need mmdebstrap
  say "making the base image $1"
  local mirror container
  # shellcheck disable=SC2016 # apt expands this.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' | grep -v security | sed -n 1p)
  container=$(buildah from scratch)
  mmdebstrap --quiet --variant=minbase bookworm "$(buildah mount "$container")" "$mirror"
  buildah commit --quiet --rm "$container" "$1" >/dev/null
}

choose_builder "${2:-}"
case "$#:${2:-}" in
  1:) base=() ;;
  3:--base-image) base=(--build-arg "BASE_IMAGE=$3") ;;
  2:--bootstrap)
    bootstrap_image localhost/edgeinfer-base
    base=(--build-arg BASE_IMAGE=localhost/edgeinfer-base)
    ;;
  *) usage ;;
esac

# A pipe is the one way out of an image that every builder has: a remote Podman, as on macOS, can write no local folder.
archive_packages() {
  local container archive=(tar -C dist -cf - .)
  if [ "${builder[0]}" = buildah ]; then
    container=$(buildah from --pull-never "$1")
    buildah run "$container" -- "${archive[@]}"
    buildah rm "$container" >/dev/null
  else
    "${builder[0]}" run --rm "$1" "${archive[@]}"
  fi
}

mkdir -p "$ROOT/dist"
for target in "${targets[@]}"; do
  say "building $target with ${builder[0]}"
  image=localhost/edgeinfer-$target
  "${builder[@]}" --file "$ROOT/docker/Dockerfile" --build-arg "TARGET=$target" ${base[@]+"${base[@]}"} --tag "$image" "$ROOT"
  archive_packages "$image" | tar -C "$ROOT/dist" --no-same-owner --exclude SHA256SUMS -xmf -
done
write_checksums "$ROOT/dist"
