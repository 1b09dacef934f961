# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a job holds and has used, from the attributes that listings and accounting records share."""

import functools
import re
from typing import Dict, List, Mapping, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import host_names
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas

Placement = Tuple[Tuple[str, int], ...]
Usage = Dict[str, float]

_SIZE = re.compile(r"([0-9]{1,20})([kmgtp]?)([bw]?)$")
_RANGE = re.compile(r"([0-9]{1,9})(?:-([0-9]{1,9}))?")
_CLOCKS_DIFFER_S = 5


def size_bytes(text: Optional[str]) -> Optional[int]:
    match = _SIZE.match((text or "").lower())
    if not match:
        return None
    digits, prefix, unit = match.groups()
    return int(digits) * (8 if unit == "w" else 1) << 10 * " kmgtp".index(prefix or " ")


def slot_count(ranges: str) -> int:
    """The number of slots in a list such as `0-2,7`."""
    return sum(max(1, int(last or first) - int(first) + 1) for first, last in _RANGE.findall(ranges))


@functools.lru_cache(maxsize=1024)
def _placement(exec_vnode: str, exec_host: str) -> Placement:
    slots: Dict[str, int] = {}
    for chunk in filter(None, (exec_vnode or exec_host).split("+")):
        if exec_vnode:  # exec_host shows `*0` for a chunk that spans vnodes
            name, _colon, rest = chunk.strip("()").partition(":")
            count = sum(map(int, re.findall(r"(?:^|:)ncpus=([0-9]{1,9})", rest)))
        else:
            name, _slash, rest = chunk.partition("/")
            count = (values.integer(rest.partition("*")[2]) or 0) if "*" in rest else slot_count(rest) or 1
        slots[name.strip()] = slots.get(name.strip(), 0) + count
    return tuple(slots.items())


def placement(fields: stanzas.Fields) -> Placement:
    """Each node or vnode with its CPUs."""
    return _placement(fields.get("exec_vnode", ""), fields.get("exec_host", ""))


@functools.lru_cache(maxsize=1024)
def _by_host(exec_vnode: str, exec_host: str) -> Placement:
    """A vnode may have any name, but exec_host has one item for each chunk of exec_vnode, in the same order."""
    if not exec_vnode:
        return _placement("", exec_host)
    chunks = exec_vnode.split(")+(")
    hosts = [item.partition("/")[0].strip() for item in exec_host.split("+") if item]
    if len(hosts) != len(chunks):
        hosts = [hosts[0] if len(set(hosts)) == 1 else ""] * len(chunks)
    slots: Dict[str, int] = {}
    for chunk, host in zip(chunks, hosts):
        for vnode, count in _placement(chunk, ""):
            own = vnode.partition("[")[0]
            name = host if host and not host_names.same_host(host, own) else own
            slots[name] = slots.get(name, 0) + count
    return tuple(slots.items())


def host_placement(fields: stanzas.Fields) -> Placement:
    """Each machine with its CPUs."""
    return _by_host(fields.get("exec_vnode", ""), fields.get("exec_host", ""))


@functools.lru_cache(maxsize=1024)
def hosts_and_vnodes(exec_vnode: str, exec_host: str) -> Tuple[str, ...]:
    """A host is not empty while its vnodes work."""
    places = _by_host(exec_vnode, exec_host) + _placement(exec_vnode, exec_host)
    return tuple(dict.fromkeys(name for name, _count in places))


def _requested(fields: stanzas.Fields, each: str, default: int) -> int:
    """Torque derives no total from `nodes=2:ppn=4:gpus=1+big:ppn=8`."""
    total = 0
    for part in filter(None, fields.get("Resource_List.nodes", "").split("+")):
        count = re.search(rf":{each}=([0-9]{{1,9}})", part)
        total += (values.integer(part.partition(":")[0]) or 1) * (int(count.group(1)) if count else default)
    return total


def _tasks(fields: stanzas.Fields) -> Optional[List[stanzas.Fields]]:
    """The parts of Torque's `-L tasks=2:lprocs=4:gpus=1`. None for other requests, and empty if it is not shown."""
    if "Resource_Request_2.0" in fields:
        specs = re.findall(r"\btasks=\S+", fields["Resource_Request_2.0"])
        return [dict(re.findall(r"(\w+)=([^:]*)", spec)) for spec in specs]
    if fields.get("request_version") != "2":
        return None
    parts: Dict[str, stanzas.Fields] = {}
    for key, value in fields.items():
        if key.startswith("req_information."):
            _group, name, index = key.split(".")
            parts.setdefault(index, {})["tasks" if name == "task_count" else name] = value
    return list(parts.values())


def _over_tasks(tasks: List[stanzas.Fields], each: str, default: str) -> Optional[int]:
    """`lprocs=all` has no number until the job is placed."""
    total = 0
    for part in tasks:
        count, amount = values.integer(part.get("tasks")), values.integer(part.get(each, default))
        if count is None or amount is None:
            return None
        total += count * amount
    return total if tasks else None


def slots(fields: stanzas.Fields) -> Optional[int]:
    held = sum(count for _name, count in placement(fields))
    if held:
        return held
    tasks = _tasks(fields)
    if tasks is not None:
        return _over_tasks(tasks, "lprocs", "1")
    ncpus, procs = (values.integer(fields.get(f"Resource_List.{name}")) or 0 for name in ("ncpus", "procs"))
    if ncpus and "Resource_List.select" in fields:  # OpenPBS sums it up, also from `nodes`
        return ncpus
    # On Torque, an ncpus beside these is only a queue's default.
    if ":ppn=" in fields.get("Resource_List.nodes", ""):
        return _requested(fields, "ppn", 1) + procs
    return procs or max(ncpus, _requested(fields, "ppn", 1)) or None


def gpus(fields: stanzas.Fields) -> Optional[int]:
    if fields.get("exec_gpus"):
        return sum(count for _name, count in _placement("", fields["exec_gpus"]))
    tasks = _tasks(fields)
    if tasks is not None:
        return _over_tasks(tasks, "gpus", "0")
    asked = fields.get("Resource_List.ngpus") or fields.get("Resource_List.gpus")
    return values.integer(asked) or (
        _requested(fields, "gpus", 0) if "gpus=" in fields.get("Resource_List.nodes", "") else 0
    )


def usage(fields: stanzas.Fields, elapsed_s: Optional[int]) -> Tuple[Usage, Usage]:
    """Raw and scaled. The moms apply $cputmult and $wallmult before they report, and never show them."""
    cpus, cards = slots(fields), gpus(fields)
    peak = size_bytes(fields.get("resources_used.vmem"))

    def over(wall_s: Optional[float]) -> Usage:
        used: Usage = {} if peak is None else {"maxvmem": peak}
        if wall_s is not None and wall_s >= 0:
            used["wallclock"] = wall_s
            if cards is not None:
                used["gpu_seconds"] = cards * wall_s
            if cpus:
                used["slot_seconds"] = cpus * wall_s
        return used

    scaled, cpu = (
        over(values.seconds(fields.get("resources_used.walltime"))),
        values.seconds(fields.get("resources_used.cput")),
    )
    if cpu is not None:
        scaled["cpu"] = cpu
    return over(elapsed_s), scaled


def cpu_use(raw: Mapping[str, float], scaled: Mapping[str, float]) -> Optional[Tuple[float, float]]:
    """A wall time above the time that has passed gives a mom's factors away, and that for CPU time may be another."""
    if "cpu" not in scaled or not scaled.get("slot_seconds") or "wallclock" not in raw:
        return None
    is_scaled = scaled["wallclock"] > 1.02 * raw["wallclock"] + _CLOCKS_DIFFER_S
    return None if is_scaled else (scaled["cpu"], scaled["slot_seconds"])


def requested_memory(fields: stanzas.Fields) -> int:
    """`mem` is for the whole job, and `pmem` for each CPU."""
    whole, each = (size_bytes(fields.get(f"Resource_List.{name}")) or 0 for name in ("mem", "pmem"))
    return whole or (each and each * (slots(fields) or 0))


def memory_use(fields: stanzas.Fields, raw: Mapping[str, float]) -> Optional[Tuple[float, float]]:
    """A job that ends before it is measured reports 0."""
    peak, elapsed_s = size_bytes(fields.get("resources_used.mem")), raw.get("wallclock")
    if not (peak and elapsed_s):
        return None
    asked = requested_memory(fields)
    return (peak * elapsed_s, asked * elapsed_s) if asked else None
