#!/bin/sh
# usage: compare.sh PROGRAM...
# Times edgeinfer beside whichever peers pip can install here, from the folder that holds comparison/.
# Everything that it installs goes into that folder. Prints Markdown, and fails if edgeinfer gives a wrong answer.
set -u

mkdir -p comparison/tmp
export TMPDIR="$PWD/comparison/tmp" PYTHONPATH="$PWD/comparison/packages" PYTHONDONTWRITEBYTECODE=1
export PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 ORT_DISABLE_TELEMETRY=1

# Only wheels, since compiling a runtime would take a Pi hours.
install() { $pip install -q --no-deps --only-binary :all: --target "$PYTHONPATH" "$1" >/dev/null 2>&1; }

echo "### Beside other runtimes"
echo
pip="python3 -m pip"
if ! $pip --version >/dev/null 2>&1 && python3 -m venv comparison/pip >/dev/null 2>&1; then
  pip="comparison/pip/bin/python -m pip"
fi
python3 -c 'import numpy' 2>/dev/null || install numpy
if ! python3 -c 'import sys, numpy; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
  echo "Skipped: this needs Python 3.10 or later, with NumPy. Run \`sudo apt-get install python3-numpy python3-pip\`."
  exit 0
fi

installed=
for peer in onnxruntime ncnn mnn ai-edge-litert; do
  echo "installing $peer" >&2
  pinned=$(grep "^$peer==" comparison/requirements.txt)
  if install "$pinned"; then
    echo "- $pinned"
  elif install "$peer"; then
    echo "- $($pip list --path "$PYTHONPATH" --format freeze | tr '[:upper:]_' '[:lower:]-' | grep "^$peer=="), in place of $pinned"
  else
    echo "- $peer: pip could not install it"
    continue
  fi
  installed=$installed,$peer
done
echo

echo "timing the models" >&2
status=0
python3 comparison/on_board.py comparison/subjects "${installed#,}" "$@" 2>comparison/messages || status=$?
[ ! -s comparison/messages ] || printf '~~~\n%s\n~~~\n\n' "$(cat comparison/messages)"
# A board that throttled says nothing about the estimates.
printf 'Afterwards:\n\n~~~\n%s\n~~~\n\n' "$("$@" doctor 2>&1 | grep -i throttl)"
exit $status
