#!/usr/bin/env bash
# Builds nestgrad, sets up the peers, and runs one benchmark: bench/run.sh NAME [ARGUMENT]...
# NAME is one of bench/NAME.py.
set -euo pipefail
cd "$(dirname "$0")/.."

script=bench/${1:?usage: bench/run.sh NAME [ARGUMENT]...}.py
scripts/install.sh build python demo bench
scripts/build.sh -DNESTGRAD_BUILD_BENCH=ON -DNESTGRAD_BUILD_PYTHON=ON \
  -DPython_EXECUTABLE=/usr/bin/python3 >&2
export PYTHONPATH=$PWD/build/python
peers=$(scripts/conda_env.sh)
exec "$peers/bin/python" "$script" "${@:2}"
