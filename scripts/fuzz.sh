#!/usr/bin/env bash
# Fuzzes the readers of data and configurations, under the address and undefined-behaviour
# sanitizers. An input that breaks one is left in build/fuzz. Usage: scripts/fuzz.sh [SECONDS]
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh build test fuzz
sanitizers=address,undefined,float-cast-overflow
cmake -S . -B build/fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_C_COMPILER=clang \
  -DCMAKE_BUILD_TYPE=None -DNESTGRAD_BUILD_TESTS=ON \
  -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all \
    -fsanitize=fuzzer-no-link,$sanitizers" >/dev/null
cmake --build build/fuzz --target fuzz_readers

mkdir -p build/fuzz/corpus
/usr/bin/python3 tests/fuzz/seeds.py build/fuzz/corpus
TMPDIR=$(mktemp -d -p /dev/shm)
export TMPDIR
trap 'rm -r "$TMPDIR"' EXIT
cd build/fuzz
bin/fuzz_readers corpus -max_total_time="${1:-600}" -max_len=8192 -timeout=10 -print_funcs=0 \
  -print_final_stats=1
