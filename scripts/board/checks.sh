#!/bin/sh
# usage: checks.sh [--bench] PROGRAM...
# The part of a validation that runs on the board, real or emulated, from the folder that holds cases/.
# PROGRAM... is the command that starts edgeinfer. Prints Markdown, and fails if any check does.
# It needs no more than BusyBox has.
set -u

bench=false
if [ "$1" = --bench ]; then
  bench=true
  shift
fi
failures=0

check() {
  title=$1
  shift
  if output=$("$@" 2>&1); then
    verdict=passed
  else
    verdict="FAILED (status $?)"
    failures=$((failures + 1))
  fi
  printf '### %s: %s\n\n~~~\n%s\n~~~\n\n' "$title" "$verdict" "$output"
}

# save CASE OPTION PROGRAM... optimizes a case into saved/, beside a copy of its data. OPTION may be empty.
save() {
  source=$1 option=$2
  shift 2
  folder=saved/${source##*/}
  mkdir -p "$folder" && cp -r "$source"/test_data_set_* "$folder" || return
  if [ -f "$source/data.json" ]; then cp "$source/data.json" "$folder"; fi
  "$@" optimize "$source/model.onnx" -o "$folder/model.onnx" --threads 4 ${option:+"$option"} >/dev/null
}

save_and_reload() {
  rm -rf saved
  for case in cases/*; do save "$case" "" "$@" || return; done
  "$@" test saved --threads 4
}

save_with_override() {
  rm -rf saved
  save cases/fashion --dim=batch=1 "$@" && "$@" test saved --threads 4 &&
    "$@" inspect saved/fashion/model.onnx | grep 'free dimensions: none'
}

benchmark() {
  for model in cases/fashion/model.onnx models/*.onnx; do
    [ -f "$model" ] || continue
    echo "$model"
    for threads in 1 4; do "$@" bench "$model" --threads $threads --runs 20 2>&1 || return; done
  done
}

check doctor "$@" doctor
check "test cases on four threads" "$@" test cases --threads 4
check "optimize, save and reload" save_and_reload "$@"
check "optimize with a dimension override" save_with_override "$@"
if $bench; then check benchmarks benchmark "$@"; fi
[ $failures -eq 0 ]
