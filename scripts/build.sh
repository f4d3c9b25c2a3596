#!/usr/bin/env bash
# Installs what is missing, and builds build/bin/nestgrad. Arguments go to CMake.
# CMAKE_BUILD_PARALLEL_LEVEL limits the jobs, as a shared login node asks.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh build
launcher=$(command -v ccache || true)
cmake -S . -B build -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher" \
  -DNESTGRAD_PYARROW="$(scripts/arrow.sh)" "$@"
cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
