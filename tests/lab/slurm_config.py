"""The text of the Slurm lab's configuration files."""

from __future__ import annotations

from collections.abc import Sequence

CLUSTER = "lab"
NODES = ("n1", "n2", "n3", "n4", "n5", "n6", "g1", "g2")

_SETTINGS = {
    "ClusterName": CLUSTER,
    "SlurmctldHost": "head",
    "SlurmUser": "root",
    "StateSaveLocation": "/var/spool/slurmctld",
    "SlurmdSpoolDir": "/var/spool/slurmd/%n",
    "SlurmdPidFile": "/run/slurmd-%n.pid",
    "ProctrackType": "proctrack/linuxproc",
    "TaskPlugin": "task/none",
    "JobAcctGatherType": "jobacct_gather/linux",
    "MpiDefault": "none",
    "MailProg": "/bin/true",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "CR_Core_Memory",
    "DefMemPerCPU": "100",
    # The nodes claim more hardware than the machine has.
    "SlurmdParameters": "config_overrides",
    "ReturnToService": "1",
    "MaxJobCount": "200000",
    "MaxArraySize": "100001",
    # Finished jobs stay in squeue for as long as a lab is likely to live.
    "MinJobAge": "86400",
    "SchedulerParameters": "sched_interval=2,bf_interval=2,batch_sched_delay=0",
    "PriorityType": "priority/multifactor",
    "PriorityWeightFairshare": "1000",
    "PriorityWeightAge": "100",
    "GresTypes": "gpu",
}

_ACCOUNTING = {
    "AccountingStorageType": "accounting_storage/slurmdbd",
    "AccountingStorageHost": "head",
    "AccountingStorageTRES": "gres/gpu,gres/gpu:a100",
}

TOKEN_KEY = "/var/spool/slurmctld/jwt.key"
#: For slurm.conf and slurmdbd.conf alike.
TOKENS = ("AuthAltTypes=auth/jwt", f"AuthAltParameters=jwt_key={TOKEN_KEY}")

_LAYOUT = """\
NodeName=DEFAULT CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=1 RealMemory=16000
NodeName=n[1-6] Features=x86,ib
NodeName=g1 Gres=gpu:a100:2,gpu:t4:1
NodeName=g2 Gres=gpu:a100_1g.5gb:2,gpu:a100_3g.20gb:1
PartitionName=batch Nodes=n[1-4] Default=YES MaxTime=2-00:00:00
PartitionName=debug Nodes=n[1-2] MaxTime=30
PartitionName=long Nodes=n[1-6]
PartitionName=gpu Nodes=g[1-2] TRESBillingWeights="CPU=1.0,Mem=0.25G{gpu_weight}"
"""

GRES_CONF = """\
NodeName=g1 Name=gpu Type=a100 File=/dev/nvidia[0-1]
NodeName=g1 Name=gpu Type=t4 File=/dev/nvidia2
NodeName=g2 Name=gpu Type=a100_1g.5gb File=/dev/nvidia[0-1]
NodeName=g2 Name=gpu Type=a100_3g.20gb File=/dev/nvidia2
"""

SLURMDBD_CONF = """\
DbdHost=head
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
"""

MARIADB_OPTIONS = (
    "--user=mysql",
    "--tmpdir=/var/tmp",
    "--skip-grant-tables",
    "--skip-ssl",
    "--skip-name-resolve",
    "--innodb-lock-wait-timeout=900",
    "--innodb-use-native-aio=0",
)


def slurm_conf(extra: Sequence[str], *, accounting: bool, fake_nodes: int) -> str:
    settings = {**_SETTINGS, **(_ACCOUNTING if accounting else {})}
    tracks_gpus = accounting and not any(line.startswith("AccountingStorageTRES") for line in extra)
    # Slurm refuses a weight for a resource that accounting does not track.
    layout = _LAYOUT.format(gpu_weight=",GRES/gpu=10" if tracks_gpus else "").splitlines()
    if fake_nodes:
        # The controller then calls each node just once, at its start and without relays. n6 answers for all the
        # fake ones, which would otherwise turn to idle*.
        settings |= {"SlurmdTimeout": "0", "TreeWidth": "65533"}
        # One line for all: thousands of lines would slow every client down.
        names = f"f[00001-{fake_nodes:05}]"
        addresses = ",".join(["n6"] * fake_nodes)
        layout += [f"NodeName={names} NodeAddr={addresses} State=IDLE", f"PartitionName=big Nodes={names}"]
    replaced = {line.partition("=")[0].lower() for line in extra}
    defaults = [f"{key}={value}" for key, value in settings.items() if key.lower() not in replaced]
    return "\n".join([*defaults, *layout, *extra, ""])


def cgroup_conf(version: str) -> str:
    """Keep slurmd off cgroups. Before 24.05 they can't be disabled, but the v1 plugin is idle unless asked."""
    if version >= "24.05":
        return "CgroupPlugin=disabled\n"
    return "CgroupPlugin=cgroup/v1\n" if version >= "21.08" else ""
