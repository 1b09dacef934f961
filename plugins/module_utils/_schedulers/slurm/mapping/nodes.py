# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What Slurm's node states, reasons and GPU counts mean, whichever backend told them."""

import functools
import re
from typing import Dict, Mapping, NamedTuple, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import conditions as node_conditions, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, rows

# In Slurm's own spelling: an admin who writes "reported by a user" or "low memory" must not be taken for it.
_OWN_REASONS = re.compile(
    r"Not responding|Node unexpectedly rebooted|Kill task failed|(Prolog|Epilog) (error|not responding)|"
    r"Prolog/Epilog failure|Low (RealMemory|CPUs|TmpDisk|socket)|gres/\S+ (count|type|GRES|CoreCnt)|GRES count|"
    r"Duplicate jobid|batch job complete failure|SlurmdSpoolDir is full|ResumeTimeout reached|reboot timed out|"
    r"Socket\*Core\*Thread|Reported active features|User not found on host|CoreSpec differ|Bad core count|"
    r"Could not unpack gres data|RestrictedCoresPerGPU|switch_g_job_postfini failed|NO NETWORK ADDRESS FOUND|"
    r"Job env setup error|Job step not running|"
    r"Cannot collect energy data|Failed to (parse dynamic_conf|set topology)|.* : reboot timed out$"
)
# What slurmctld appends to the reason that a node already has.
_APPENDED = re.compile(r"(.*) : (?:reboot (?:issued|complete|timed out)|Not responding|ResumeTimeout reached)", re.S)

# Up to 20.11 flags are suffixes, or replace the base state.
_SUFFIXES = {
    "*": "NOT_RESPONDING",
    "~": "POWERED_DOWN",
    "#": "POWERING_UP",
    "%": "POWERING_DOWN",
    "!": "POWER_DOWN",
    "$": "MAINTENANCE",
    "@": "REBOOT_REQUESTED",
    "^": "REBOOT_ISSUED",
    "-": "PLANNED",
}
_OLD_NAMES = {
    "MAINT": "MAINTENANCE",
    "POWER": "POWERED_DOWN",
    "REBOOT": "REBOOT_REQUESTED",
    "DRAINED": "DRAIN",
    "DRAINING": "DRAIN",
    "FAILING": "FAIL",
    "INVAL": "INVALID_REG",
}
_BASES = {"IDLE": "idle", "MIXED": "mixed", "ALLOCATED": "allocated", "DOWN": "down", "ERROR": "down"}
_FLAGS = {*_SUFFIXES.values(), *_OLD_NAMES.values(), "COMPLETING", "RESERVED", "PERFCTRS", "BLOCKED"}
_SHARES = re.compile(
    r"(?:^|,)(?:gres/)?(?:shard|mps)(?::(\(null\)|[^:,()=]+))??[:=]([0-9]{1,9})(?:\(([^)]*)\))?(?=,|$)"
)
_GPU = re.compile(r"(?:^|,)gpu(?::(\(null\)|[^:,()]+))??(?::no_consume)?(?::([0-9]{1,9}))?(?:\([^)]*\))?(?=,|$)")


class NodeStatus(NamedTuple):
    """The fields of a node that follow from its state and its reason."""

    state: str
    native_state: str
    flags: Tuple[str, ...]
    conditions: node_conditions.Conditions
    out_by: Optional[str]
    drain_reasons: Tuple[str, ...]
    admin_disabled: bool
    urgent: bool
    job_count: Optional[int]


def _without_additions(reason: Optional[str]) -> Tuple[str, ...]:
    forms = [" ".join(reason.split())] if reason else []
    for form in forms:
        appended = _APPENDED.fullmatch(form)
        forms.extend(appended.groups() if appended else ())
    return tuple(forms)


@functools.lru_cache(maxsize=256)
def read_status(
    native: str, cpus_in_use: bool, memory_in_use: bool, reason: Optional[str] = None, will_resume: bool = False
) -> NodeStatus:
    """`will_resume` tells that the node has a timer or a next state that lifts its drain."""
    words = [_OLD_NAMES.get(word, word) for word in re.findall(r"\w+", native.upper())]
    words += [flag for suffix, flag in _SUFFIXES.items() if suffix in native]
    flags = tuple(word for index, word in enumerate(words) if index or word in _FLAGS)
    base = _BASES.get(words[0] if words else "")
    marks = set(words)
    is_rebooting = "REBOOT_ISSUED" in marks  # Slurm sets such a node DOWN
    conditions = node_conditions.named(
        # A sleeping node keeps this flag from before it was resumed, and takes no job after the next reconfigure.
        not_responding="NOT_RESPONDING" in marks and not marks & {"POWERING_UP", "POWERING_DOWN", "FUTURE"},
        failed="FAIL" in marks or (base == "down" and not is_rebooting),
        invalid="INVALID_REG" in marks,
        drained="DRAIN" in marks,
        reserved=marks & {"MAINTENANCE", "RESERVED"},
        future="FUTURE" in marks,
        booting="POWERING_UP" in marks or is_rebooting,
        asleep=marks & {"POWERED_DOWN", "POWERING_DOWN"},
        sleep_pending="POWER_DOWN" in marks,
        reboot_pending="REBOOT_REQUESTED" in marks or is_rebooting,
        resume_pending=will_resume,
    )
    # A suspended job holds memory, but no CPUs.
    has_jobs = cpus_in_use or memory_in_use or base in ("mixed", "allocated") or "COMPLETING" in marks
    if not cpus_in_use and conditions & {"reserved", "booting"}:
        base = "idle"
    elif "BLOCKED" in marks:  # by a job with exclusive topology
        base = "allocated"
    elif base is None and words and words[0] in _FLAGS:
        base = "mixed" if cpus_in_use else "idle"
    state = node_conditions.state_of(conditions, base or "unknown", has_jobs)
    is_held = bool(conditions & {"drained", "failed"})
    conditions |= node_conditions.named(
        old_reason=reason and "not_responding" in conditions and not (is_held or is_rebooting or is_own(reason))
    )
    by_admin = (is_held or is_rebooting) and not is_own(reason)
    return NodeStatus(
        state=state,
        native_state=native,
        flags=flags,
        conditions=conditions,
        out_by=node_conditions.out_by(state, by_admin),
        drain_reasons=_without_additions(reason) if is_held else (),
        admin_disabled=by_admin and "drained" in conditions and "sleep_pending" not in conditions,
        urgent=is_own(reason),
        # A requeued task whose epilog still runs is listed as pending, so only its node shows it.
        job_count=1 if "COMPLETING" in marks else None,
    )


def _gpu_counts(gres: Optional[str]) -> Dict[str, int]:
    counts: Dict[str, int] = {}
    for kind, count in _GPU.findall(gres or ""):
        name = fields.text(kind) or ""
        counts[name] = counts.get(name, 0) + int(count or 1)
    return counts


def _shared_gpus(in_use: str, totals: Mapping[str, int]) -> Optional[Dict[str, int]]:
    """A GPU with any shard or MPS share in use can't be allocated whole. None where they are not shown one by one."""
    held: Dict[str, int] = {}
    for kind, count, each in _SHARES.findall(in_use):
        if int(count) and "/" not in each:
            return None
        name = kind if kind in totals else next(iter(totals)) if len(totals) == 1 else ""
        held[name] = held.get(name, 0) + sum(
            share.partition("/")[0] != "0" for share in each.split(",") if "/" in share
        )
    return held


@functools.lru_cache(maxsize=1024)
def read_gpus(
    gres: str, gres_used: Optional[str], configured: str, allocated: str
) -> Tuple[records.Use, Dict[str, records.Use]]:
    """GresUsed comes only with `-d`. TRES tell only the kinds that accounting tracks."""
    tracked, tracked_types = fields.tres_gpus(fields.tres(configured))
    totals = _gpu_counts(gres) or {"": tracked}
    total = sum(totals.values())
    used: Optional[int]
    if gres_used is not None:
        used_types = _gpu_counts(gres_used)
        for kind, count in (_shared_gpus(gres_used, totals) or {}).items():
            used_types[kind] = used_types.get(kind, 0) + count
        used, known = sum(used_types.values()), set() if used_types.get("") else set(totals)
    else:
        used, used_types = fields.tres_gpus(fields.tres(allocated))
        known = set(tracked_types)
        if total and not tracked and allocated:
            used = None
    if _shared_gpus(allocated if gres_used is None else gres_used, totals) is None and total:
        # Shares are in use, but nothing tells on how many GPUs they lie.
        used, known = 1 if total == 1 else None, set()
    by_type: Dict[str, Optional[int]] = {kind: used_types.get(kind, 0) for kind in totals if kind in known}
    untold = [kind for kind in totals if kind not in known]
    rest = None if used is None else used - sum(count or 0 for count in by_type.values())
    by_type.update(dict.fromkeys(untold, rest if len(untold) == 1 or rest == 0 else None))
    return records.Use(total, used), {kind: records.Use(count, by_type[kind]) for kind, count in totals.items() if kind}


def is_own(reason: Optional[str]) -> bool:
    return bool(reason and _OWN_REASONS.match(reason))


def node_of(row: rows.NodeRow) -> records.Node:
    will_resume = bool(row.resume_at) or "RESUME" in row.next_state or "UNDRAIN" in row.next_state
    status = read_status(row.state, bool(row.used_cpus), bool(row.used_memory_mb), row.reason, will_resume)
    gpus, gpu_types = read_gpus(*row.gres) if row.gres else (records.Use(None, None), {})
    memory, taken = row.memory_mb, (row.used_memory_mb or 0) + (row.set_aside_memory_mb or 0)
    return records.Node(
        name=row.name,
        **status._asdict(),
        queues=row.partitions,
        cpus=records.Use(row.cpus, row.used_cpus),
        gpus=gpus,
        gpu_types=gpu_types,
        memory_bytes=None if memory is None else memory << 20,
        load=None if status.state in ("down", "powered_down") else row.load,  # what such a node last said is stale
        used_memory_bytes=None if row.used_memory_mb is None else row.used_memory_mb << 20,
        features=row.features,
        reason=row.reason,
        reason_by=row.reason and row.reason_by,
        reason_at=row.reason_at if row.reason else None,
        boot_at=row.boot_at,
        daemon_started_at=row.daemon_started_at,
        version=row.version,
        native=row.native,
        addresses=row.addresses,
        has_own_port=row.has_own_port,
        sleeps_after_s=row.sleeps_after_s,
        # Jobs never get the cores and the memory that are set aside for the system.
        free_cpus=None if row.effective_cpus is None else max(0, row.effective_cpus - (row.used_cpus or 0)),
        free_memory_bytes=None if memory is None or row.used_memory_mb is None else max(0, memory - taken) << 20,
    )
