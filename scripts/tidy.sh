#!/usr/bin/env bash
# Runs clang-tidy on one translation unit of build/, unless it has passed before with the same
# command and inputs. Usage: scripts/tidy.sh SOURCE, as build/compile_commands.json names it.
set -euo pipefail

passed=${XDG_CACHE_HOME:-$HOME/.cache}/nestgrad-tidy
mkdir -p "$passed"

object=$(ninja -C build -t query "$1" | awk '/[.]o$/ && !seen++ { print $1 }')
key=$({
  clang-tidy --version
  cat .clang-tidy
  ninja -C build -t commands -s "$object"
  ninja -C build -t deps "$object" | sed -n 's/^    //p' | (cd build && xargs -d '\n' cat)
} | sed "s|$PWD||g" | sha256sum | cut -d ' ' -f 1)
[[ ! -e $passed/$key ]] || exit 0

clang-tidy --quiet -p build --extra-arg=-Wno-unknown-warning-option "$1" 2>&1 |
  sed '/warnings\? generated/d'
touch "$passed/$key"
