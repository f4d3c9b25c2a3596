#!/usr/bin/env bash
# Builds a wheel that carries its libraries into dist/, and prints its path. It needs no Debian
# package where it is installed, and takes MPI from there. Arguments go to `pip wheel`. PYTHON names
# the interpreter that the wheel is for.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh build python >&2
pyarrow=$(scripts/arrow.sh)
test -d "$pyarrow"
scratch=$(mktemp -d)
# The build is beside build/, so that ccache can serve both with the same objects.
trap 'rm -rf "$scratch" build-wheel' EXIT
"${PYTHON:-/usr/bin/python3}" -m venv "$scratch/tools"
PATH=$scratch/tools/bin:$PATH
# Debian 12's patchelf is too old for auditwheel.
pip install -q 'auditwheel>=6.4' patchelf wheel >&2

CMAKE_CXX_COMPILER_LAUNCHER=$(command -v ccache || true) pip wheel -q . --no-deps \
  --wheel-dir "$scratch/plain" --config-settings build-dir=build-wheel \
  --config-settings cmake.define.NESTGRAD_PYARROW="$pyarrow" \
  --config-settings cmake.define.NESTGRAD_COPY_ARROW=OFF "$@" >&2
# auditwheel gives each library a name of its own, so that none can stand in for another package's.
auditwheel repair --zip-compression-level 0 --wheel-dir "$scratch/repaired" "$scratch"/plain/*.whl >&2

wheel unpack --dest "$scratch/unpacked" "$scratch"/repaired/*.whl >&2
scripts/wheel_licences.sh "$scratch"/unpacked/*
mkdir -p dist
wheel pack --dest-dir dist "$scratch"/unpacked/* >&2
echo "$PWD/dist/$(basename "$scratch"/repaired/*.whl)"
