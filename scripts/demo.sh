#!/usr/bin/env bash
# Installs what is missing, builds, and solves two problems on Fashion-MNIST under mpirun.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh build demo
scripts/build.sh

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
mkdir -p runs
out=$(mktemp -d runs/demo-XXXX)
chmod a+rx "$out"
for problem in hyperclean auc; do
  command=(mpirun -np 2 --oversubscribe build/bin/nestgrad run "configs/$problem-fashion.toml"
    --out "$out/$problem")
  printf '\n$ %s\n' "${command[*]}"
  "${command[@]}"
done
