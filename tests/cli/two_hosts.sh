#!/usr/bin/env bash
# Runs a command on the first of two made-up hosts, 10.0.0.1 and 10.0.0.2. Each is a network
# namespace with a docker0 of the usual address. Start it under `unshare --net --uts`.
set -euo pipefail

# mpirun calls this script in place of ssh, which gives a command none of its environment.
if [[ -v SECOND_HOST ]]; then
  while [[ $1 == -* ]]; do shift; done
  exec nsenter --target "$SECOND_HOST" --net --uts env -i PATH="$PATH" HOME=/ sh -c "${*:2}"
fi

unshare --net --uts sleep infinity &
export SECOND_HOST=$!
trap 'kill "$SECOND_HOST"' EXIT
while [[ $(readlink "/proc/$SECOND_HOST/ns/net") == "$(readlink /proc/$$/ns/net)" ]]; do sleep 0.01; done

# set_up PROCESS NAME ADDRESS: configures the host name and network in that process's namespaces.
set_up() {
  local there=(nsenter --target "$1" --net --uts)
  "${there[@]}" hostname "$2"
  "${there[@]}" ip -batch - <<END
link add docker0 type veth peer name container
address add 172.17.0.1/16 dev docker0
address add $3/24 dev eth0
link set lo up
link set container up
link set docker0 up
link set eth0 up
END
}

ip link add eth0 type veth peer name eth0 netns "$SECOND_HOST"
set_up $$ first 10.0.0.1
set_up "$SECOND_HOST" second 10.0.0.2
PRTE_MCA_plm_ssh_agent=$0 "$@"
