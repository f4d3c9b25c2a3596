#!/usr/bin/env bash
# Prints the folder of Apache Arrow's C++ libraries and headers, which read Parquet and Feather, and
# fetches them if need be. Debian 12 has no Arrow, so they come from Apache's own package, pyarrow.
# If that cannot be fetched, it prints nothing, and nestgrad is built without those two formats.
set -euo pipefail

version=$(sed -n 's/.*"pyarrow==\([0-9.]*\)".*/\1/p' "$(dirname "$0")/../pyproject.toml")
folder=${XDG_CACHE_HOME:-$HOME/.cache}/nestgrad/pyarrow-$version
mkdir -p "$(dirname "$folder")"
exec 9>"$folder.lock"
flock 9
if [[ ! -d $folder ]]; then
  # The tests import this copy in Debian's Python.
  python=$(command -v /usr/bin/python3 || echo python3)
  rm -rf "$folder.partial"
  if ! PIP_ROOT_USER_ACTION=ignore "$python" -m pip install -q --no-deps --only-binary :all: \
    --retries 1 --target "$folder.partial" "pyarrow==$version" >&2; then
    echo "pyarrow $version could not be fetched." >&2
    exit 0
  fi
  mv "$folder.partial" "$folder"
fi
echo "$folder/pyarrow"
