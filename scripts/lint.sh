#!/usr/bin/env bash
# Checks format, style and types. Run scripts/test.sh first, for the compile commands.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh lint
PATH=$PATH:$PWD/build/lint-tools/bin
if ! command -v ruff >/dev/null; then # Debian 12 has none.
  if ! command -v micromamba >/dev/null; then
    echo "Install ruff, or micromamba so that this script can." >&2
    exit 1
  fi
  micromamba create -q -y -p "$PWD/build/lint-tools" -c conda-forge ruff
fi

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.h' '*.cpp' | xargs -0 clang-format --dry-run --Werror
files '*.sh' '*.sbatch' .ci/run | xargs -0 shellcheck
ruff check --quiet
ruff format --check --quiet
/usr/bin/python3 -m mypy
files '*.cpp' | xargs -0 -n 1 -P "$(nproc)" scripts/tidy.sh
echo "Lint passed."
