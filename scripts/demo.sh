#!/usr/bin/env bash
# usage: scripts/demo.sh
# Installs what is missing, builds, and names the garment in the bundled picture.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

[ $# -eq 0 ] || usage
"$ROOT/scripts/build.sh" host
cd "$ROOT"
set -x
build/host/edgeinfer run examples/fashion/model.onnx examples/fashion/boot.png --top 3
