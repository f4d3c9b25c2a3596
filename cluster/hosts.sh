#!/usr/bin/env bash
launcher=(mpirun) # With several networks, add: --mca btl_tcp_if_include 192.168.1.0/24
ssh=(ssh -o BatchMode=yes -o ConnectTimeout=10)

# Edit only the lines above. Usage: hosts.sh HOSTFILE CONFIG.toml --out DIR [ARGUMENT]...
#
# Run this script on the first host of HOSTFILE. The other arguments are those of `nestgrad run`.
# Hosts that do not answer are left out, so after a fault the same command resumes the run on the
# remaining hosts.

trap 'stop=yes' USR1 TERM INT HUP
PATH=$PATH:$(dirname "$(realpath "$0")")
# shellcheck source=cluster/nestgrad-launch.sh
source nestgrad-launch.sh || { echo "Put nestgrad's directory on PATH." >&2 && exit 2; }

(($# > 1)) || refuse "usage: $0 HOSTFILE CONFIG.toml --out DIR [ARGUMENT]..."
[[ -r $1 && ! -d $1 ]] || refuse "cannot read the hostfile $1"
mapfile -t lines < <(sed -E 's/#.*//; s/^\s+//; /^$/d' <"$1")
((${#lines[@]} > 0)) || refuse "$1 names no host"

is_this_host() {
  local address
  [[ ${1%%.*} != "${host%%.*}" ]] || return 0
  while read -r address _; do
    [[ $address != 127.* && " $(hostname -I) " != *" $address "* ]] || return 0
  done < <(getent ahosts "$1")
  return 1
}

# Rank 0 must run on this host. It reads and writes the files, and this script detects a hanging
# mpirun by seeing that rank 0 has ended.
first=${lines[0]%%[[:space:]]*}
is_this_host "${first#*@}" || refuse "run this on $first, the first host of $1"

probes=()
for ((i = 1; i < ${#lines[@]}; ++i)); do
  timeout 30 "${ssh[@]}" "${lines[i]%%[[:space:]]*}" true </dev/null &
  probes[i]=$!
done

hostfile=$(mktemp) || exit 1
trap 'rm -f "$hostfile"' EXIT
echo "${lines[0]}" >"$hostfile"
for i in "${!probes[@]}"; do
  if wait "${probes[i]}"; then
    echo "${lines[i]}" >>"$hostfile"
  elif [[ -z ${stop:-} ]]; then
    say "leaving out ${lines[i]%%[[:space:]]*}, which does not answer"
  fi
done
[[ -z ${stop:-} ]] || exit 75

# With tree spawning off, mpirun starts every rank from here, so only this host needs ssh access to
# the others.
run_once "${launcher[@]}" --hostfile "$hostfile" --mca plm_rsh_agent "${ssh[*]}" \
  --mca plm_rsh_no_tree_spawn 1 -- "${@:2}"
