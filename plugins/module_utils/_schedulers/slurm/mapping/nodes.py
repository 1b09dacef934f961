"""What Slurm's node states, reasons and GPU counts mean, whichever backend told them."""

import functools
import re
from typing import Dict, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Use
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields

_OWN_REASONS = re.compile(
    r"Not responding|Node unexpectedly rebooted|Kill task failed|(Prolog|Epilog) (error|not responding)|"
    r"Low (RealMemory|CPUs|TmpDisk|socket)|gres/\S+ (count|GRES|CoreCnt)|GRES count|Duplicate jobid|"
    r"batch job complete failure|SlurmdSpoolDir is full|ResumeTimeout reached|reboot timed out|"
    r"Socket\*Core\*Thread|Reported |User not found on host",
    re.IGNORECASE,
)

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
_FLAGS = {*_SUFFIXES.values(), *_OLD_NAMES.values(), "COMPLETING", "RESERVED", "PERFCTRS"}
_POWER_SAVING = {"POWERED_DOWN", "POWERING_DOWN", "FUTURE"}
_GPU = re.compile(r"(?:^|,)gpu(?::(\(null\)|[^:,()]+))??(?::no_consume)?(?::([0-9]{1,9}))?(?:\([^)]*\))?(?=,|$)")


@functools.lru_cache(maxsize=256)
def read_state(native: str, cpus_in_use: bool, memory_in_use: bool) -> Tuple[str, Tuple[str, ...]]:
    """The neutral state, and the flags."""
    words = [_OLD_NAMES.get(word, word) for word in re.findall(r"\w+", native.upper())]
    words += [flag for suffix, flag in _SUFFIXES.items() if suffix in native]
    flags = tuple(word for index, word in enumerate(words) if index or word in _FLAGS)
    base = _BASES.get(words[0] if words else "")
    marks = set(words)
    in_transition = marks & {"POWERING_UP", *_POWER_SAVING}
    if base == "down" or "FAIL" in marks or ("NOT_RESPONDING" in marks and not in_transition):
        return "down", flags
    if "DRAIN" in marks:  # a suspended job holds memory, but no CPUs
        busy = cpus_in_use or memory_in_use or base in ("mixed", "allocated") or "COMPLETING" in marks
        return "draining" if busy else "drained", flags
    if "INVALID_REG" in marks:
        return "down", flags
    if marks & _POWER_SAVING:
        return "powered_down", flags
    if marks & {"MAINTENANCE", "RESERVED"} and not cpus_in_use:
        return "reserved", flags
    if base is None and words and words[0] in _FLAGS:
        base = "mixed" if cpus_in_use else "idle"
    return base or "unknown", flags


def _gpu_counts(gres: Optional[str]) -> Dict[str, int]:
    counts: Dict[str, int] = {}
    for kind, count in _GPU.findall(gres or ""):
        name = fields.text(kind) or ""
        counts[name] = counts.get(name, 0) + int(count or 1)
    return counts


@functools.lru_cache(maxsize=1024)
def read_gpus(gres: str, gres_used: Optional[str], configured: str, allocated: str) -> Tuple[Use, Dict[str, Use]]:
    """GresUsed comes only with `-d`. TRES tell only the kinds that accounting tracks."""
    tracked, tracked_types = fields.tres_gpus(fields.tres(configured))
    totals = _gpu_counts(gres) or {"": tracked}
    total = sum(totals.values())
    used: Optional[int]
    if gres_used is not None:
        used_types = _gpu_counts(gres_used)
        used, known = sum(used_types.values()), set() if used_types.get("") else set(totals)
    else:
        used, used_types = fields.tres_gpus(fields.tres(allocated))
        known = set(tracked_types)
        if total and not tracked and allocated:
            used = None
    by_type: Dict[str, Optional[int]] = {kind: used_types.get(kind, 0) for kind in totals if kind in known}
    untold = [kind for kind in totals if kind not in known]
    rest = None if used is None else used - sum(count or 0 for count in by_type.values())
    by_type.update(dict.fromkeys(untold, rest if len(untold) == 1 or rest == 0 else None))
    return Use(total, used), {kind: Use(count, by_type[kind]) for kind, count in totals.items() if kind}


def is_own(reason: Optional[str]) -> bool:
    return bool(reason and _OWN_REASONS.match(reason))


def drained_by_admin(flags: Tuple[str, ...], reason: Optional[str]) -> bool:
    return "DRAIN" in flags and not is_own(reason)
