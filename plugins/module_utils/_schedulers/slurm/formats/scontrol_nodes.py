# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Nodes from `scontrol show node`."""

import functools
import itertools
import math
import re
from typing import Any, Dict, Iterator, List, Mapping, Optional, Pattern, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, rows, scontrol

_REQUIRED = frozenset(("CPUAlloc", "CPUTot", "RealMemory", "State", "SlurmdStartTime", "CurrentWatts"))
_NATIVE_NUMBERS = (
    "CPUEfctv",
    "Sockets",
    "CoresPerSocket",
    "ThreadsPerCore",
    "AllocMem",
    "FreeMem",
    "TmpDisk",
    "Weight",
)
_NATIVE_TEXTS = ("NodeAddr", "NodeHostName", "Arch", "ActiveFeatures", "Gres", "GresUsed", "CfgTRES", "AllocTRES")
_SUMMARY_KEY = re.compile(
    rf" ({'|'.join(sorted(_REQUIRED))}|NodeName|CPULoad|AvailableFeatures|Features|Gres|GresUsed|Version|AllocMem|"
    r"Partitions|BootTime|CfgTRES|AllocTRES|CPUEfctv|CoreSpecCount|ThreadsPerCore|MemSpecLimit|"
    r"ResumeAfterTime|NextState|NodeHostName|NodeAddr|Port|SuspendTime)=(\S*)"
)
_ANY_KEY = re.compile(r" (\w+)=(\S*)")
_FREE_TEXT = re.compile(r" (?:Reason|Comment|Extra)=")
_AFTER_REASON = re.compile(r" (?:Comment|Extra|InstanceId|InstanceType|ReservationName|TLSCertTokenSet|Topology)=")
_STAMP = re.compile(r"(.*) \[([^\[\]@]*(?:@[^\[\]@]*)?)@([^\[\]@]*)\](?= |$)")


def _free_text(tail: str) -> Tuple[Optional[str], Optional[str], Optional[int], Optional[str]]:
    """The reason, who gave it and when, and the comment's first line.

    Slurm stamps the first line of a reason, and indents the others by seven more spaces.
    """
    one_line = tail[0] != "\n"
    first, *others = tail.lstrip().split("\n")
    reason, by, at, rest = None, None, None, " " + first
    if first.startswith("Reason="):
        stamp = _STAMP.match(first, 7)
        if stamp:
            reason, by, at, rest = stamp.group(1), stamp.group(2), values.epoch(stamp.group(3)), first[stamp.end() :]
            more = _AFTER_REASON.split(rest)[0].rstrip().split(" " * 8)[1:]
        else:
            reason = _AFTER_REASON.split(first[7:])[0] if one_line else first[7:]
            rest, more = first[7 + len(reason) :], []
        more += [line[10:] for line in itertools.takewhile(lambda line: line.startswith(" " * 10), others)]
        reason = "\n".join([reason, *more])
    if one_line:
        comment = _AFTER_REASON.split(rest.partition(" Comment=")[2])[0].strip()
    else:
        comment = "".join(re.findall(r"\n {3,7}Comment=(.*)", tail)[:1])
    return reason, by, at, fields.text(comment)


def _parts(block: str, keys: Pattern[str] = _ANY_KEY) -> Tuple[Dict[str, str], str]:
    """The fixed keys, and the text that admins write, which may look like anything."""
    free = _FREE_TEXT.search(block)
    head = block[: free.start()].rstrip(" ") if free else block
    tail = block[len(head) - head.endswith("\n") :] if free else ""
    return dict(keys.findall(f" NodeName={head}")), tail


class _Native(Mapping[str, Any]):
    """Made on demand: a summary of thousands of nodes shows one at most."""

    def __init__(self, block: str) -> None:
        self._block = block

    def __iter__(self) -> Iterator[str]:
        return iter((*_NATIVE_NUMBERS, *_NATIVE_TEXTS, "Comment"))

    def __len__(self) -> int:
        return len(_NATIVE_NUMBERS) + len(_NATIVE_TEXTS) + 1

    def __getitem__(self, key: str) -> Any:
        record, tail = _last_parts(self._block)
        if key == "Comment":
            return _free_text(tail)[3] if tail else None
        return values.integer(record.get(key)) if key in _NATIVE_NUMBERS else fields.text(record.get(key))


_last_parts = functools.lru_cache(maxsize=1)(_parts)


def _sleeps_after_s(text: str) -> float:
    seconds = values.integer(text)
    return math.inf if seconds is None else seconds


def _node(record: Dict[str, str], tail: str, native: Mapping[str, Any]) -> rows.NodeRow:
    get = record.get
    reason, reason_by, reason_at = _free_text(tail)[:3] if tail else (None, None, None)
    total, effective = values.integer(record["CPUTot"]), values.integer(get("CPUEfctv"))
    if effective is None and total and "CoreSpecCount" in record:  # before 22.05
        threads = values.integer(get("ThreadsPerCore")) or 1
        effective = total - (values.integer(record["CoreSpecCount"]) or 0) * threads
    return rows.NodeRow(
        name=record["NodeName"],
        state=record["State"],
        cpus=total,
        used_cpus=values.integer(record["CPUAlloc"]),
        effective_cpus=effective,
        memory_mb=values.integer(record["RealMemory"]),
        used_memory_mb=values.integer(get("AllocMem")),
        set_aside_memory_mb=values.integer(get("MemSpecLimit")),
        gres=(get("Gres", ""), get("GresUsed"), get("CfgTRES", ""), get("AllocTRES", "")),
        partitions=fields.names(get("Partitions")),
        load=values.number(get("CPULoad")),
        features=fields.names(get("AvailableFeatures") or get("Features")),
        reason=reason,
        reason_by=reason_by,
        reason_at=reason_at,
        boot_at=values.epoch(get("BootTime")),
        daemon_started_at=values.epoch(record["SlurmdStartTime"]),
        version=fields.text(get("Version")),
        native=native,
        resume_at=values.epoch(get("ResumeAfterTime")),
        next_state=get("NextState", ""),
        addresses=tuple(filter(None, (get("NodeHostName"), get("NodeAddr")))),
        has_own_port="Port" in record,
        sleeps_after_s=_sleeps_after_s(record["SuspendTime"]) if "SuspendTime" in record else None,
    )


def read_nodes(output: str, label: str) -> List[rows.NodeRow]:
    nodes: Dict[str, rows.NodeRow] = {}
    blocks = scontrol.blocks(output, "NodeName", label)
    in_comment = False
    for block in blocks:
        record, tail = _parts(block, _SUMMARY_KEY)
        if _REQUIRED.issubset(record):
            nodes.setdefault(record["NodeName"], _node(record, tail, _Native(block)))
            in_comment = "Comment=" in tail or "Extra=" in tail
        elif not in_comment or (block is blocks[-1] and not output.endswith("\n\n")):
            raise scontrol.cut_off(label, "NodeName", block)
        # Otherwise it is a line of the comment before it: Slurm prints those raw.
    return list(nodes.values())
