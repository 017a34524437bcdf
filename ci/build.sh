#!/usr/bin/env bash
# Tests the ops against one TensorFlow and writes a wheel. CI runs it, and so can you:
#   TENSORFLOW=2.22 ci/build.sh
#
#   TENSORFLOW   a release such as 2.22, or a pip requirement
#   PYTHON       makes the environment (default python3)
#   CI_CACHE     holds the environments and Bazel's cache (default ~/.cache/tfop-ci)
#   CI_VENV      an environment that already has TensorFlow and tfop, to use as it is
#   WHEEL_DIR    where the wheel goes (default dist/RELEASE)
#   PLAT         a manylinux policy (default: the one that this machine meets)
set -euo pipefail
cd "$(dirname "$0")/.."

default_tensorflow=2.22
tfop_requirement=.
tensorflow=${TENSORFLOW:-$default_tensorflow}
name=$(printf %s "$tensorflow" | tr -c 'A-Za-z0-9.' -)
cache=${CI_CACHE:-$HOME/.cache/tfop-ci}
venv=${CI_VENV:-$cache/venv-$name}

if [[ -z ${CI_VENV:-} ]]; then
  [[ $tensorflow =~ ^[0-9]+\.[0-9]+$ ]] && tensorflow="tensorflow==$tensorflow.*"
  [[ $tensorflow =~ ^[0-9] ]] && tensorflow="tensorflow==$tensorflow"
  "${PYTHON:-python3}" -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet "$tensorflow" "$tfop_requirement"
fi
export PATH="$venv/bin:$PATH"

bazel=${TFOP_BAZEL:-$(command -v bazel || command -v bazelisk || true)}
if [[ -z $bazel ]]; then
  npm install --silent --prefix "$cache/bazelisk" @bazel/bazelisk@1.28.1
  bazel=$cache/bazelisk/node_modules/.bin/bazelisk
fi
export TFOP_BAZEL=$bazel

python -m tfop configure
"$bazel" test --disk_cache="$cache/bazel" --test_output=errors //...
python -m tfop wheel -o "${WHEEL_DIR:-dist/$name}" ${PLAT:+--plat "$PLAT"}
