# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's settings, statistics, partitions, reservations and nodes, from pyslurm's attributes.

pyslurm gives None for most numbers that are 0, and the child leaves those out.
"""

from typing import Any, Dict, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    fields,
    rows,
    sdiag,
)


def _table(pairs: str) -> Dict[str, str]:
    """Slurm's name, then pyslurm's after `=` unless it is the same."""
    return {pair.partition("=")[0]: pair.rpartition("=")[2] for pair in pairs.split()}


SETTINGS = _table("""
    AccountingStorageHost=accounting_storage_host AccountingStorageTRES=accounting_storage_tres
    AccountingStorageType=accounting_storage_type AuthType=auth_type BOOT_TIME=slurmctld_boot_time
    ClusterName=cluster_name GresTypes=gres_types JobAcctGatherType=job_accounting_gather_type
    KillWait=kill_wait_time MaxArraySize=max_array_size MaxDBDMsgs=max_dbd_msgs MaxJobCount=max_job_count
    MaxJobId=max_job_id MaxStepCount=max_step_count MessageTimeout=message_timeout MinJobAge=min_job_age
    PreemptMode=preempt_mode PreemptType=preempt_type PriorityType=priority_type PrivateData=private_data
    ProctrackType=proctrack_type ReturnToService=return_to_service SchedulerParameters=scheduler_parameters
    SchedulerType=scheduler_type SelectType=select_type SelectTypeParameters=select_type_parameters
    SLURM_CONF=slurm_conf_path SLURM_VERSION=version SlurmctldParameters=slurmctld_parameters
    SlurmctldTimeout=slurmctld_timeout SlurmdParameters=slurmd_parameters SlurmdTimeout=slurmd_timeout
    StateSaveLocation=state_save_location TreeWidth=tree_width SlurmUser=slurm_user_name SlurmUid=slurm_user_id
""")
_ZERO_IF_UNSET = ("KillWait", "MinJobAge", "SlurmctldTimeout", "SlurmdTimeout")

STATISTICS = _table("""
    req_time=request_time req_time_start=data_since server_thread_count agent_queue_size agent_count
    agent_thread_count dbd_agent_queue_size gettimeofday_latency jobs_submitted jobs_started jobs_completed
    jobs_canceled jobs_failed jobs_pending jobs_running job_states_ts parts_packed
    schedule_cycle_last schedule_cycle_max schedule_cycle_counter schedule_cycle_sum schedule_cycle_depth
    schedule_cycle_mean schedule_cycle_mean_depth schedule_cycle_per_minute=schedule_cycles_per_minute
    schedule_queue_len=schedule_queue_length
    schedule_exit.end_job_queue=schedule_exit.end_of_job_queue schedule_exit.default_queue_depth
    schedule_exit.max_job_start schedule_exit.licenses=schedule_exit.blocked_on_licenses
    schedule_exit.max_rpc_cnt=schedule_exit.max_rpc_count schedule_exit.max_sched_time=schedule_exit.max_time
    bf_active=backfill_active bf_backfilled_jobs=backfilled_jobs bf_last_backfilled_jobs=last_backfilled_jobs
    bf_backfilled_het_jobs=backfilled_het_jobs bf_when_last_cycle=backfill_cycle_last_when
    bf_cycle_counter=backfill_cycle_counter bf_cycle_last=backfill_cycle_last bf_cycle_max=backfill_cycle_max
    bf_cycle_sum=backfill_cycle_sum bf_cycle_mean=backfill_cycle_mean bf_last_depth=backfill_last_depth
    bf_last_depth_try=backfill_last_depth_try bf_depth_sum=backfill_depth_sum bf_depth_mean=backfill_mean_depth
    bf_depth_try_sum=backfill_depth_try_sum bf_depth_mean_try=backfill_mean_depth_try
    bf_queue_len=backfill_queue_length bf_queue_len_sum=backfill_queue_length_sum
    bf_queue_len_mean=backfill_queue_length_mean bf_table_size=backfill_table_size
    bf_table_size_mean=backfill_table_size_mean
    bf_exit.end_job_queue=backfill_exit.end_of_job_queue bf_exit.bf_max_job_start=backfill_exit.max_job_start
    bf_exit.bf_max_job_test=backfill_exit.max_job_test bf_exit.bf_max_time=backfill_exit.max_time
    bf_exit.bf_node_space_size=backfill_exit.node_space_size bf_exit.state_changed=backfill_exit.state_changed
""")
RPC_TABLES = _table("rpcs_by_type rpcs_by_user pending_rpcs=rpcs_pending")
_LAST_WITH_SWAPPED_EXITS = [25, 11, 2]

PARTITION = _table("""
    PartitionName=name State=state Default=is_default TotalCPUs=total_cpus TotalNodes=total_nodes MaxTime=max_time
    Nodes=nodes Hidden=is_hidden RootOnly=is_root_only ReqResv=requires_reservation AllowGroups=allowed_groups
    MaxNodes=max_nodes MinNodes=min_nodes PriorityTier=priority_tier QoS=qos
    DefMemPerCPU=default_memory_per_cpu DefMemPerNode=default_memory_per_node
""")
RESERVATION = ("name", "nodes", "start_time", "end_time", "flags")

_NODE_NATIVE = _table("""
    CPUEfctv=effective_cpus Sockets=sockets CoresPerSocket=cores_per_socket ThreadsPerCore=threads_per_core
    AllocMem=allocated_memory FreeMem=free_memory Weight=weight NodeAddr=address NodeHostName=hostname
    Arch=architecture ActiveFeatures=active_features AllocTRES=allocated_tres Comment=comment
""")
NODE = (
    *("name", "state", "partitions", "total_cpus", "allocated_cpus", "configured_gres", "real_memory", "cpu_load"),
    *("available_features", "reason", "reason_user", "reason_time", "boot_time", "slurmd_start_time"),
    *("slurm_version", "temporary_disk", "memory_reserved_for_system", *_NODE_NATIVE.values()),
)


def joined(value: Any, sign: str = "=") -> Any:
    """Back into Slurm's notation, where pyslurm has taken that apart."""
    if isinstance(value, dict):
        value = [key if item is True else f"{key}{sign}{item}" for key, item in value.items()]
    return (",".join(map(str, value)) or None) if isinstance(value, list) else value


def config(row: records.Data) -> records.Data:
    settings = {key: joined(row.get(name, 0 if key in _ZERO_IF_UNSET else None)) for key, name in SETTINGS.items()}
    settings["SlurmUser"] = f"{settings['SlurmUser']}({settings.pop('SlurmUid')})"
    settings["PrivateData"] = settings["PrivateData"] or "none"
    settings.update({f"SlurmctldHost[{index}]": host for index, host in enumerate(row.get("controllers", ()))})
    return settings


def statistics(row: records.Data, version: str) -> records.Data:
    """One reading for `sdiag.merged`."""
    found = {key: row.get(name) for key, name in STATISTICS.items()}
    for key in ("bf_when_last_cycle", "job_states_ts"):
        found[key] = found[key] or None
    if [int(part) for part in version.split(".")[:3] if part.isdecimal()] <= _LAST_WITH_SWAPPED_EXITS:
        first, second = "bf_exit.bf_max_time", "bf_exit.state_changed"  # pyslurm reads each from the other's place
        found[first], found[second] = found[second], found[first]
    for table, name in RPC_TABLES.items():
        found[table] = [
            sdiag.rpc_row(table, key, *map(rpc.get, ("count", "average_time", "time")))
            for key, rpc in row[name].items()
        ]
    found["pending_rpc_hosts"] = None if found["pending_rpcs"] else []
    return found


def partition(row: records.Data) -> rows.PartitionRow:
    record = {key: joined(row.get(name, "")) for key, name in PARTITION.items()}
    record.update({key: "YES" if value else "NO" for key, value in record.items() if isinstance(value, bool)})
    record["PriorityTier"] = row.get("priority_tier", 0)
    record = {key: value for key, value in record.items() if value or not key.startswith("DefMem")}
    minutes = row.get("max_time", 0)
    if isinstance(minutes, int):
        record["MaxTime"] = fields.time_limit(minutes)
    return rows.partition_of({key: str(value) for key, value in record.items()})


def reservation(row: records.Data) -> records.Reservation:
    hosts = fields.hosts(row.get("nodes"))
    return records.Reservation(
        name=row["name"],
        nodes=hosts,
        starts_at=row.get("start_time"),
        ends_at=row.get("end_time"),
        maintenance="MAINTENANCE" in row["flags"],
    )


def node(row: records.Data, tracked: Optional[str]) -> rows.NodeRow:
    """`tracked` is AccountingStorageTRES. pyslurm has no GresUsed, so only GPUs that are tracked show as used."""
    get = row.get
    native = {key: joined(get(name)) for key, name in _NODE_NATIVE.items()}
    native.update(Gres=joined(get("configured_gres"), ":"), TmpDisk=get("temporary_disk", 0))
    gres = None
    if "configured_gres" in row and "allocated_tres" in row:
        counts = {f"gres/{name}": count for name, count in row["configured_gres"].items()}
        counts["gres/gpu"] = sum(count for name, count in counts.items() if name.partition(":")[0] == "gres/gpu")
        names = fields.names(tracked)
        # Where only some types are tracked, their sum would pass for all.
        configured = {name: count for name, count in counts.items() if name in names and "gres/gpu" in names}
        gres = (native["Gres"] or "", None, joined(configured) or "", native["AllocTRES"] or "")
    return rows.NodeRow(
        name=row["name"],
        # Slurm calls a node mixed that holds only a suspended job's memory; pyslurm goes by CPUs alone.
        state=row["state"].replace("IDLE", "MIXED", 1) if native["AllocTRES"] else row["state"],
        cpus=row["total_cpus"],
        used_cpus=row["allocated_cpus"],
        effective_cpus=get("effective_cpus"),
        memory_mb=get("real_memory", 0),
        used_memory_mb=get("allocated_memory", 0),
        set_aside_memory_mb=get("memory_reserved_for_system"),
        gres=gres,
        partitions=fields.names(joined(get("partitions"))),
        load=get("cpu_load"),
        features=fields.names(joined(get("available_features"))),
        reason=get("reason"),
        reason_by=get("reason_user"),
        reason_at=get("reason_time"),
        boot_at=get("boot_time"),
        daemon_started_at=get("slurmd_start_time"),
        version=get("slurm_version"),
        native=native,
    )
