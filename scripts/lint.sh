#!/usr/bin/env bash
# usage: scripts/lint.sh
# Runs clang-format, clang-tidy, shellcheck, ruff and mypy.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

[ $# -eq 0 ] || usage
need clang-format clang-tidy clang++:clang shellcheck
python=$(need_python "$ROOT/tests/requirements.txt")
"$ROOT/scripts/build.sh" host
cd "$ROOT"
files() { git ls-files --cached --others --exclude-standard -z "$@"; }

say "clang-format, shellcheck, ruff, mypy"
files '*.cc' '*.h' '*.hpp' '*.c' | xargs -0 clang-format --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck -x
"$python/bin/ruff" check --quiet
"$python/bin/ruff" format --check --quiet
"$python/bin/mypy" --no-error-summary

say clang-tidy
need_toolchain aarch64
"$python/bin/python" scripts/tidy.py build/host "$EDGEINFER_CACHE/tidy" "$(job_count)"
