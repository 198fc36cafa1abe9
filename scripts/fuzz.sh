#!/usr/bin/env bash
# usage: scripts/fuzz.sh TARGET [MINUTES]
# Runs one of the targets of tests/fuzz/targets.cc under libFuzzer, ASan and UBSan, for ten minutes of processor time
# or as many as given. It stops at the first finding, and saves its input in build/fuzz/findings.
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

[[ $# = [12] && ${2:-10} =~ ^[1-9][0-9]*$ ]] || usage
target=$1
seconds=$((${2:-10} * 60))
work=$ROOT/build/fuzz
cd "$ROOT"

# The tests' own models and files, and ONNX's.
make_seeds() {
  local python program written=$work/written
  python=$(need_python "$ROOT/tests/requirements.txt")/bin/python
  scripts/build.sh host edgeinfer edgeinfer_tests
  say "gathering seeds from the tests"
  rm -rf "$written"
  mkdir -p "$written/cpp"
  for program in build/host/tests/*_tests; do EDGEINFER_KEEP_MODELS=$written/cpp "$program" --gtest_brief=1 >&2; done
  "$python" -m pytest tests/cli/test_{exporters,optimize}.py --basetemp "$written/cli" -k 'not standard_right' >&2
  "$python" scripts/fuzz_seeds.py "$work/seeds" "$written" examples tests/cases "$("$python" tests/support/onnx_suite.py)"
  rm -rf "$written"
}

scripts/build.sh sanitize edgeinfer_fuzz
[ -d "$work/seeds" ] || make_seeds
mkdir -p "$work/corpus/$target" "$work/seeds/$target" "$work/findings"
folders=("$work/corpus/$target" "$work/seeds/$target")
[ ! -d "tests/fuzz/inputs/$target" ] || folders+=("tests/fuzz/inputs/$target")

# With this many counters, libFuzzer's entropic schedule would take more time than the targets do.
status=0
(
  ulimit -S -c 0 -t "$seconds"
  EDGEINFER_FUZZ_TARGET=$target UBSAN_OPTIONS=print_stacktrace=1 exec build/sanitize/edgeinfer_fuzz -entropic=0 \
    -timeout=40 -malloc_limit_mb=512 -max_len=8192 "-artifact_prefix=$work/findings/$target-" "${folders[@]}"
) || status=$?
[ "$status" = $((128 + $(kill -l XCPU))) ] || die "$target stopped early; see the report above"
say "$target: no finding in $seconds s of processor time"
