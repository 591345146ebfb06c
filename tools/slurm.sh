#!/usr/bin/env bash
# Runs a command beside a Slurm of one node, which is started for it and stopped after it.
#
#   slurm.sh COMMAND [ARGUMENTS]
#
# This Slurm has nothing to do with one that the machine may have. Its settings, its state and its
# key are in a scratch folder. It runs in a network namespace that has only a loopback device, so
# it can reach nobody and nobody can reach it. Making that namespace takes root.
set -euo pipefail

if [ "$1" != --isolated ]; then
    as_root=()
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    # The environment is emptied, since any SLURM_ or SBATCH_ variable would reach into the jobs.
    exec "${as_root[@]}" unshare --net --mount env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin \
        LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE="${as_root:+1}" "$0" --isolated "$@"
fi
shift

scratch=$(mktemp -d /tmp/parablocks-slurm.XXXXXX)
node=$(hostname -s)
daemons=()
export SLURM_CONF=$scratch/slurm.conf PARABLOCKS_TEST_SLURM=$scratch
export HOME=~ TMPDIR=$scratch/tmp
export OMPI_MCA_oob_tcp_if_include=lo # Open MPI uses a loopback device only if it is told to

# wait_until COMMAND: for up to a minute.
wait_until() {
    for _ in {1..300}; do
        "$@" && return
        sleep 0.2
    done
    echo "slurm: a minute has passed, and still not $1" >&2
    tail "$scratch"/*.log >&2
    return 1
}

munge_listens() { [ -S "$scratch/munge.socket" ]; }
node_is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; }
queue_is_empty() { [ -z "$(squeue --noheader 2>/dev/null)" ]; }

# start DAEMON [ARGUMENTS]: in a session of its own, so that Ctrl-C leaves it to `stop` to end it.
# If this script is killed outright, the system ends the daemon.
start() {
    setsid setpriv --pdeathsig TERM "$@" >"$scratch/$1.log" 2>&1 &
    daemons=($! "${daemons[@]}")
}

stop() {
    trap '' INT TERM HUP
    set +e
    scancel --partition=test 2>/dev/null && wait_until queue_is_empty
    for daemon in "${daemons[@]}"; do
        kill "$daemon" && wait "$daemon"
    done
    rm -rf "$scratch"
}
trap stop EXIT

ip link set lo up
ip address add 127.0.0.2/8 dev lo # with only 127.0.0.1, the C library gives Slurm no IPv4 address
mkdir -p -m 1777 /tmp/.X11-unix
mount -t tmpfs tmpfs /tmp/.X11-unix # an Xvfb in here cannot see which displays are taken outside
mount -t tmpfs tmpfs /dev/shm # MPICH names its shared memory by the job, and our jobs count from 1

chmod 755 "$scratch" # munged insists that all can reach its socket
mkdir "$scratch"/{state,spool,tmp}
cat >"$SLURM_CONF" <<END
ClusterName=parablocks
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
AuthInfo=socket=$scratch/munge.socket
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/slurmctld.pid
SlurmdPidFile=$scratch/slurmd.pid
TmpFS=$scratch/tmp
MailProg=/bin/true

# Jobs get single cores and are bound to them. The machine's control groups are left alone, so
# --mem is enforced as a limit on addresses.
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
TaskPlugin=task/affinity
ProctrackType=proctrack/linuxproc
VSizeFactor=100
DefMemPerNode=16000

MpiDefault=none
KillWait=10
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=127.0.0.1 CPUs=$(nproc --all) RealMemory=64000
PartitionName=test Nodes=ALL Default=YES
END

mungekey --create --keyfile="$scratch/munge.key"
start munged --foreground --key-file="$scratch/munge.key" --socket="$scratch/munge.socket" \
    --pid-file="$scratch/munged.pid" --seed-file="$scratch/munge.seed"
wait_until munge_listens
start slurmctld -D
start slurmd -D
wait_until node_is_idle

"$@"
