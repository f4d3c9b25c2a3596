#!/usr/bin/env bash
# Checks format, style and types. Run scripts/test.sh first, for the compile commands.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install.sh lint
if ! command -v ruff >/dev/null; then # Debian 12 has none.
  PATH=$PATH:$(scripts/conda_env.sh)/bin
fi

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

files '*.h' '*.cpp' | xargs -0 clang-format --dry-run --Werror
files '*.sh' '*.sbatch' .ci/run | xargs -0 shellcheck
ruff check --quiet
ruff format --check --quiet
/usr/bin/python3 -m mypy
# The tutorial's program is generated from the manual, and is left out.
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/compile_commands.json | grep -v '/build/tests/tutorial' |
  xargs -d '\n' -n 1 -P "$(nproc)" scripts/tidy.sh
echo "Lint passed."
