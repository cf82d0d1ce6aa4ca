#!/usr/bin/env bash
# Runs a command on a cluster made inside the caller's own namespaces.
#
#   cluster.sh slurm DIR COMMAND...          a one-node Slurm, with its files in DIR
#   cluster.sh nodes COUNT COMMAND...        hosts node1, node2, ... on a bridge
#   cluster.sh ssh [-x] HOST WORDS...        what a launcher uses to reach those
set -euo pipefail

start_slurm() {
  export SLURM_CONF=$1/slurm.conf
  mkdir -p "$1/state" "$1/spool" "$1/tmp"
  # getaddrinfo wants an address besides 127.0.0.1.
  ip address add 127.0.0.2/8 dev lo
  printf '%s\n' ClusterName=test SlurmctldHost=localhost "SlurmUser=$(id -un)" "SlurmdUser=$(id -un)" AuthType=auth/none \
    CredType=cred/none ProctrackType=proctrack/linuxproc SelectType=select/cons_tres SelectTypeParameters=CR_CPU \
    SlurmdParameters=config_overrides "StateSaveLocation=$1/state" "SlurmdSpoolDir=$1/spool" "SlurmctldPidFile=$1/controller.pid" \
    "SlurmdPidFile=$1/node.pid" "TmpFS=$1/tmp" "NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=16" "PartitionName=all Nodes=ALL Default=YES" >"$SLURM_CONF"
  slurmctld -D >"$1/controller.log" 2>&1 &
  slurmd -D >"$1/node.log" 2>&1 &
  until [[ $(sinfo -h -o %t 2>/dev/null) == idle ]]; do sleep 0.1; done
}

start_nodes() {
  mount -t tmpfs run /run
  ip link add switch type bridge
  ip address add 10.77.0.254/24 dev switch
  ip link set switch up
  printf '127.0.0.1 localhost\n10.77.0.254 head\n' >/run/hosts
  for node in $(seq "$1"); do
    ip netns add "node$node"
    ip link add "port$node" type veth peer name eth0 netns "node$node"
    ip link set "port$node" master switch up
    printf '%s\n' "address add 10.77.0.$node/24 dev eth0" 'link set eth0 up' 'link set lo up' | ip -n "node$node" -batch -
    echo "10.77.0.$node node$node" >>/run/hosts
  done
  mount --bind /run/hosts /etc/hosts
}

case $1 in
  slurm)
    start_slurm "$2"
    exec "${@:3}"
    ;;
  nodes)
    start_nodes "$2"
    exec unshare --uts sh -c 'hostname head && exec "$@"' - "${@:3}"
    ;;
  ssh)
    shift
    while [[ $1 == -* ]]; do shift; done
    # Each node has a /dev/shm and a scratch folder of its own, so no file is shared by accident.
    exec ip netns exec "$1" unshare --uts --ipc sh -c "hostname $1; mount -t tmpfs shm /dev/shm; export TMPDIR=/dev/shm; ${*:2}"
    ;;
esac
