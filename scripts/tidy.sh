#!/usr/bin/env bash
# Runs clang-tidy on one source file, unless it has passed before with all its inputs as they are.
set -euo pipefail

source=$1
passed=${XDG_CACHE_HOME:-$HOME/.cache}/nestgrad-tidy
object=$(ninja -C build -t query "$PWD/$source" | grep -m 1 '[.]o$' | tr -d ' ')
key=$({
  clang-tidy --version
  cat .clang-tidy
  ninja -C build -t commands -s "$object" | sed "s|$PWD||g"
  ninja -C build -t deps "$object" | sed -n 's/^    //p' | (cd build && xargs -d '\n' cat)
} | sha256sum | cut -d ' ' -f 1)

[[ -e $passed/$key ]] && exit 0
clang-tidy --quiet -p build --extra-arg=-Wno-unknown-warning-option "$source" \
  2> >(grep -v 'warnings\? generated' >&2)
mkdir -p "$passed"
touch "$passed/$key"
