#!/usr/bin/env bash
# usage: scripts/validate-on-pi.sh USER@HOST|--local [OPTION...]
# Picks the build for the board's OS, runs the board checks there, times the models of docs/performance.md beside
# whichever other runtimes pip installs there, and writes a Markdown report. Nothing stays on the board.
#   --report FILE      by default validation.md
#   --model FILE       also benchmark this model, which must hold its own weights
#   --compare FILE     time this model beside the other runtimes, in place of the usual ones
#   --no-peers         leave that comparison out
#   --program FILE     validate this program, and build none
#   --ssh-config FILE  for a port or a key, as ssh -F
#   --runner COMMAND   start the program through this, such as an emulator
set -euo pipefail
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/lib/common.sh"

board='' report=validation.md runner='' program='' peers=true models=() compared=() ssh=(ssh)
while [ $# -gt 0 ]; do
  case $1 in
    --local) board=$1 ;;
    --no-peers) peers=false ;;
    --report | --model | --compare | --program | --ssh-config | --runner)
      [ $# -ge 2 ] || usage
      case $1 in
        --report) report=$2 ;;
        --model) models+=("$2") ;;
        --compare) compared+=("$2") ;;
        --program) program=$2 ;;
        --ssh-config) ssh+=(-F "$2") ;;
        --runner) runner=$2 ;;
      esac
      shift
      ;;
    -*) usage ;;
    *) board=$1 ;;
  esac
  shift
done
[ -n "$board" ] || usage
[ "$board" = --local ] || need ssh:openssh-client

on_board() {
  if [ "$board" = --local ]; then sh -c "$1"; else "${ssh[@]}" "$board" "$1"; fi
}

# uname would name the kernel, which is 64-bit under most 32-bit systems.
# shellcheck disable=SC2016 # The board expands this.
userland=$(on_board 'dpkg --print-architecture 2>/dev/null || echo "$(getconf LONG_BIT)-$(uname -m)"' </dev/null) ||
  die "cannot reach $board; check that 'ssh $board' works"
case $userland in
  armhf | 32-arm* | 32-aarch64) target=armv7 ;;
  arm64 | 64-aarch64) target=aarch64 ;;
  *) die "$board has a $userland system, which is not a Raspberry Pi's" ;;
esac
say "$board has an $userland system, so it gets the $target build"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
stage_board_files "$work/files"
mkdir "$work/files/models"
for model in ${models[@]+"${models[@]}"}; do cp "$model" "$work/files/models/$(basename "$(dirname "$model")")-$(basename "$model")"; done
# A package needs no compiler here, so it also serves after a container build.
package=$ROOT/dist/edgeinfer-$(version)-$target.tar.gz
if [ -n "$program" ]; then
  cp "$program" "$work/files/edgeinfer"
elif [ -f "$package" ] && [ -z "$(find "$ROOT"/{src,kernels,transforms,include} -newer "$package" -print -quit)" ]; then
  tar -C "$work/files" --strip-components=2 -xf "$package" "$(basename "$package" .tar.gz)/bin/edgeinfer"
else
  "$ROOT/scripts/build.sh" $target
  cp "$ROOT/build/$target/edgeinfer" "$work/files"
fi

comparison=true remark=''
if $peers; then
  say "preparing the models for the other runtimes"
  if "$ROOT/benchmarks/run.sh" --export "$work/files/comparison" ${compared[@]+"${compared[@]}"} >&2; then
    cp "$ROOT/scripts/board/compare.sh" "$work/files"
    comparison="sh compare.sh $runner ./edgeinfer"
  elif [ ${#compared[@]} -gt 0 ]; then
    die "cannot prepare ${compared[*]}"
  else
    remark="No other runtime was timed: the models could not be prepared here. That needs a 64-bit Linux with a network."
    say "$remark"
  fi
fi

say "running the checks"
verdict=passed
# Not /tmp, which may be in memory. A shell that is killed runs no EXIT trap, unless it traps that signal.
tar -C "$work/files" -chf - . | on_board "folder=\$(mktemp -d \"\${TMPDIR:-/var/tmp}/edgeinfer.XXXXXX\") &&
  trap 'rm -rf \"\$folder\"' EXIT && trap 'exit 1' HUP INT PIPE TERM && cd \"\$folder\" &&
  tar -xmf - && sh checks.sh --bench $runner ./edgeinfer && $comparison" >"$work/results" || verdict=FAILED
{
  printf '# edgeinfer %s on %s: %s\n\n' "$(version)" "${board#--}" $verdict
  printf '%s, %s system, %s build%s.\n\n' "$(date -u +%F)" "$userland" $target "${runner:+, started through $runner}"
  [ -z "$runner" ] || printf 'Its times include that of %s, so they say nothing about a board.\n\n' "$runner"
  cat "$work/results"
  [ -z "$remark" ] || echo "$remark"
} >"$report"
say "$verdict; the report is $report"
[ $verdict = passed ]
