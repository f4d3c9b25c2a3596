#!/usr/bin/env bash
# Builds nestgrad, installs the peers, and runs one benchmark: bench/run.sh NAME [ARGUMENT]...
# With no NAME or an unknown one, it lists the benchmarks.
set -euo pipefail
cd "$(dirname "$0")/.."

# A benchmark is a module that can be run. The first line of its docstring describes it.
mapfile -t scripts < <(grep -l '^if __name__ == "__main__"' bench/*/*.py)

usage() {
  local script listed=
  echo "usage: bench/run.sh NAME [ARGUMENT]..."
  for script in "${scripts[@]}"; do
    [[ ${script%/*} == "$listed" ]] || printf '\n%s/\n' "${script%/*}"
    listed=${script%/*}
    printf '  %-19s %s\n' "$(basename "$script" .py)" "$(sed -n '1s/"""//gp' "$script")"
  done
}

module=
for script in "${scripts[@]}"; do
  [[ ${script##*/} != "${1:-}.py" ]] || module=${script%.py}
done
if [[ ${1:-} == -h || ${1:-} == --help ]]; then
  usage
  exit 0
elif [[ -z $module ]]; then
  (($# == 0)) || echo "bench/run.sh: there is no benchmark '$1'" >&2
  usage >&2
  exit 2
fi

scripts/install.sh build python demo bench
scripts/build.sh -DNESTGRAD_BUILD_BENCH=ON -DNESTGRAD_BUILD_PYTHON=ON \
  -DPython_EXECUTABLE=/usr/bin/python3 >&2
export PYTHONPATH=$PWD/build/python
peers=$(scripts/conda_env.sh)
[[ $1 != *_tables ]] || "$peers/bin/python" -m pip install -q lightgbm catboost cleanlab rdata \
  pyarrow >&2
[[ $1 != clean_module ]] || "$peers/bin/python" -m pip install -q torchopt >&2
[[ $1 != portfolio_* ]] || "$peers/bin/python" -m pip install -q skfolio cvxpy highspy >&2
exec "$peers/bin/python" -m "${module//\//.}" "${@:2}"
