#!/bin/bash
# Run a command beside a Slurm of one machine, which is stopped afterwards, whatever happens:
#
#     tests/slurm.sh .venv/bin/pytest -m slurm
#
# It needs root and Debian's slurmctld, slurmd, slurm-client, munge and iproute2. Slurm gets a
# network of its own with only a loopback address, and touches no Slurm that the machine may have.
set -euo pipefail
export PATH="$PATH:/usr/sbin:/sbin"

if [[ "${1-}" != --inside ]]; then
    for program in slurmctld slurmd sbatch munged ip unshare; do
        if ! command -v "$program" >/dev/null; then
            echo "No $program. Install slurmctld, slurmd, slurm-client, munge and iproute2." >&2
            exit 3
        fi
    done
    home=$(mktemp -d /tmp/irtfish-slurm.XXXXXX) # munge wants a short path that all can search
    chmod 755 "$home"
    # When the first process of the new PID namespace ends, the kernel ends all the others.
    unshare --net --uts --pid --mount-proc --kill-child bash "$0" --inside "$home" "$@" &
    # unshare ignores gentler signals.
    trap 'kill -KILL $! 2>/dev/null && sleep 1; rm -rf "$home"' EXIT
    wait $!
    exit
fi
home=$2
shift 2

mkdir "$home/state" "$home/spool"
export SLURM_CONF="$home/slurm.conf"
cat >"$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$home/munge.socket
SlurmUser=root
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MaxArraySize=4
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=other Nodes=ALL Default=YES
PartitionName=short Nodes=ALL
PartitionName=hidden Nodes=ALL Hidden=YES
EOF

wait_until() {
    local deadline=$((SECONDS + 60))
    while ((SECONDS < deadline)); do
        "$@" && return
        sleep 0.2
    done
    return 1
}
idle() { [[ "$(sinfo --noheader --partition short --format %t 2>/dev/null)" == idle ]]; }
no_jobs() { [[ -z "$(squeue --noheader 2>/dev/null)" ]]; }

stop() {
    set +e
    if [[ -n "${up-}" ]]; then
        scancel --user root
        wait_until no_jobs
        scontrol shutdown
        wait "$controller" "$node"
    else
        echo "Slurm did not start:" >&2
        tail -n 20 "$home"/*.log >&2
    fi
    kill "$munge"
}
trap stop EXIT

hostname localhost # Slurm looks its host up, and there is no name server here
ip link set lo up
ip address add 127.0.0.2/8 dev lo # glibc resolves names only with an address besides 127.0.0.1
(umask 077 && head -c 128 /dev/urandom >"$home/munge.key")
munged --foreground --key-file "$home/munge.key" --socket "$home/munge.socket" \
    --pid-file "$home/munge.pid" --seed-file "$home/munge.seed" 2>"$home/munge.log" &
munge=$!
wait_until test -S "$home/munge.socket"
slurmctld -D >"$home/slurmctld.log" 2>&1 &
controller=$!
slurmd -D -N localhost >"$home/slurmd.log" 2>&1 &
node=$!
wait_until idle
up=yes

IRTFISH_TEST_SLURM=1 "$@"
