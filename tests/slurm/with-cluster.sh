#!/usr/bin/env bash
# Run a command beside a throw-away one-node Slurm cluster: with-cluster.sh COMMAND...
#
# The daemons listen on every address, so they get a network namespace that has only loopback.
# They also get a process namespace, so that nothing outlives the command.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
  for program in munged slurmctld slurmd sbatch ip unshare; do
    command -v $program >/dev/null || {
      echo "$program is missing: apt-get install munge slurmctld slurmd slurm-client iproute2" >&2
      exit 2
    }
  done
  [[ $EUID == 0 ]] || { echo "The test cluster needs root." >&2; exit 2; }
  state=$(mktemp -d)
  trap 'rm -rf "$state"' EXIT
  unshare --net --pid --fork --kill-child --mount-proc bash "$0" --inside "$state" "$@"
  exit
fi

state=$2
shift 2
host=$(hostname -s)
mkdir "$state"/{controller,spool,bin}

wait_for() {
  for _ in {1..300}; do
    "$@" &>/dev/null && return
    sleep 0.2
  done
  echo "The test cluster did not start: $*" >&2
  tail -n 20 "$state"/*.log >&2
  exit 1
}

ip link set lo up
# getaddrinfo() gives no IPv4 answers while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo

# Slurm wants a device file for each GPU. These two are null devices.
mknod "$state/card0" c 1 3
mknod "$state/card1" c 1 3
echo "Name=gpu File=$state/card[0-1]" >"$state/gres.conf"

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=2
# The tests read the records of finished jobs.
MinJobAge=3600
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=64000 Gres=gpu:2
# Neither partition of the profile is the default, so a job that names none shows up.
PartitionName=unnamed Nodes=$host Default=YES State=UP
PartitionName=cpu Nodes=$host State=UP
PartitionName=gpu Nodes=$host State=UP
CONF

# Snakemake's job-step plugin clears SLURM_CONF before it calls srun.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$state/bin/srun"
chmod +x "$state/bin/srun"
export PATH=$state/bin:$PATH

(umask 077 && head -c 1024 /dev/urandom >"$state/munge.key")
munged --foreground --force --key-file="$state/munge.key" --socket="$state/munge.socket" \
  --pid-file="$state/munge.pid" --seed-file="$state/munge.seed" &>"$state/munge.log" &
wait_for test -S "$state/munge.socket"
slurmctld -D &>"$state/slurmctld.log" &
slurmd -D &>"$state/slurmd.log" &
wait_for sh -c 'sinfo --noheader --format=%t | grep -qx idle'

"$@"
