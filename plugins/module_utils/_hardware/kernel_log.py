# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Faults in the kernel's log. A line stays there after its fault has gone, so later evidence can lower or end it."""

import collections
import re
from typing import Callable, Counter, Deque, Dict, Iterable, Iterator, List, NamedTuple, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import error_counts, faults
from ansible_collections.hpc.scheduler.plugins.module_utils._model import snapshot

FILE = "dmesg.txt"
DAY_S = 86400
_MOST_LINES_OF_A_KIND = 200
_LONGEST_LINE = 600
_KEYWORDS = ("NVRM", "SXid", "EDAC", "Fatal)", "recovery succ", "nvme nvme", "read-only", "amdgpu", "Lustre", "nfs: ")
_RECORD = re.compile(r"([0-9]{1,9}),[0-9]+,([0-9]{1,18}),[^;]*;")
_OF_A_USER = re.compile(r"\b(?:pid|name)=[^,]*,? ?")
# An application's Xid, and the lines that quote the name of a user's program or file, which could imitate a fault.
_NO_EVIDENCE = re.compile(r"\): (?:13|31|43|45), |segfault at|traps: |audit: |Killed process|oom-kill|Comm: ")
_RESET_XIDS = {46, 48, 62, 64, 74, 95, 109, 110, 119, 120, 136, 140, 143, 151, 155, 156, 158}
_PCI = r"([0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}(?:\.[0-7])?)"


class _Rule(NamedTuple):
    """The pattern's first group names the part. A rule without a status ends the faults of its `kind` on that part."""

    kind: str
    pattern: str
    status: str = ""
    problem: str = ""
    remedy: str = "inspect"


def _xid(numbers: Iterable[int], more: str = "") -> str:
    return rf"NVRM: Xid \((?:PCI:)?{_PCI}[^)]*\): (?:{'|'.join(map(str, numbers))})\b{more}"


# The first that matches a line decides.
_RULES = (
    _Rule("nvidia", _xid([154], r".* to 0x0\b")),
    _Rule("nvidia", _xid([154], ".* to .*Reboot"), "critical", "needs a reboot", "reboot"),
    _Rule("nvidia", _xid([79]), "critical", "has fallen off the bus", "reseat"),
    _Rule("nvidia", _xid([154, *_RESET_XIDS]), "critical", "needs a reset", "reset"),
    _Rule("nvidia", _xid(range(144, 151), r".*\bFatal"), "critical", "has had a fatal NVLink error", "reset"),
    _Rule("nvidia", _xid([63, 92, 94]), "warning", "has had a memory error", "reset"),
    _Rule(
        "nvidia",
        rf"NVRM: (?:The NVIDIA )?GPU (?:at )?{_PCI}.*fallen off the bus",
        "critical",
        "has fallen off the bus",
        "reseat",
    ),
    _Rule("nvidia", r"NVRM: ().*NV_ERR_RESET_REQUIRED", "critical", "needs a reset", "reset"),
    _Rule("nvswitch", rf"SXid \(PCI:{_PCI}\): [0-9]+, Fatal", "critical", "has had a fatal error", "reboot"),
    _Rule(
        "amd", rf"amdgpu {_PCI}: .*uncorrectable hardware error", "critical", "has had an uncorrectable error", "reset"
    ),
    _Rule("amd", rf"amdgpu {_PCI}: .*GPU reset\([0-9]+\) succeeded"),
    _Rule(
        "memory",
        r"EDAC MC[0-9]+: [1-9][0-9]* UE (?:.*? )?on (\S+).*",
        "critical",
        "has had an uncorrected error",
        "replace",
    ),
    _Rule(
        "corrected",
        r"EDAC MC[0-9]+: [0-9]{1,9} CE (?:.*? )?on (\S+).*",
        "warning",
        "has many corrected errors",
        "replace",
    ),
    _Rule(
        "pci", rf"pcieport {_PCI}: AER: .*Uncorrect(?:ed|able) \(Fatal\)", "critical", "has had a fatal error", "reseat"
    ),
    _Rule("pci", rf"pcieport {_PCI}: AER: [Dd]evice recovery successful"),
    _Rule(
        "nvme",
        r"nvme (nvme[0-9]+): (?:Removing after probe|Disabling device after reset) failure",
        "critical",
        "has failed",
        "replace",
    ),
    _Rule("nvme", r"nvme (nvme[0-9]+): .*timeout, reset controller", "warning", "stopped answering, and was reset"),
    # Loop devices hold users' own images.
    _Rule(
        "disk",
        r"\S+ \((?!loop)([\w-]+)\): Remounting filesystem read-only",
        "critical",
        "became read-only after an error",
    ),
    _Rule("server", r"Lustre: \S+?-((?:MDT|OST)[0-9a-f]{4})-\S+: Connection to .* was lost", "warning", "was lost"),
    _Rule("server", r"Lustre: \S+?-((?:MDT|OST)[0-9a-f]{4})-\S+: Connection restored"),
    _Rule("server", r"nfs: server (\S+) not responding", "warning", "was lost"),
    _Rule("server", r"nfs: server (\S+) OK"),
)
_PATTERNS = [re.compile(rule.pattern) for rule in _RULES]
_PARTS = {
    "nvidia": ("gpu", "the GPU at {}"),
    "nvswitch": ("gpu", "the NVSwitch at {}"),
    "amd": ("gpu", "the AMD GPU at {}"),
    "memory": ("kernel", "the DIMM {}"),
    "corrected": ("kernel", "the DIMM {}"),
    "pci": ("kernel", "the PCIe port {}"),
    "nvme": ("kernel", "the drive {}"),
    "disk": ("kernel", "the file system on {}"),
    "server": ("kernel", "the connection to the file server {}"),
}

Line = Tuple[Optional[float], str]  # its age in seconds, if that is known, and its text


class Event(NamedTuple):
    kind: str
    name: str  # of the part. It is empty where the line names none
    age_s: Optional[float]


def _matched(text: str) -> Optional[Tuple[_Rule, str, str]]:
    """The rule, the part's name, and the line from where the rule begins."""
    for rule, pattern in zip(_RULES, _PATTERNS):
        match = pattern.search(text)
        if match:
            is_card = rule.kind in ("nvidia", "nvswitch", "amd")
            return rule, faults.pci_address(match.group(1)) if is_card else match.group(1), text[match.start() :]
    return None


def lines_that_matter(log: str, uptime_s: Optional[float]) -> List[Line]:
    """From /dev/kmsg or any form of dmesg. The rest may be private, and so may the names of users' programs."""
    joined = re.sub(r"\n[^\n]{0,80}?NVRM: (?=\(PCI ID|fallen off)", " ", log) if "fallen off" in log else log
    kept: Dict[Tuple[_Rule, str], Deque[Tuple[int, Line]]] = {}
    starts = set()
    for word in _KEYWORDS:
        at = joined.find(word)
        while at >= 0:
            starts.add(joined.rfind("\n", 0, at) + 1)
            end = joined.find("\n", at)
            at = joined.find(word, end) if end >= 0 else -1
    for start in sorted(starts):
        line = joined[start : start + _LONGEST_LINE].partition("\n")[0]
        record = _RECORD.match(line)
        text = _OF_A_USER.sub("", line.replace("\\x0aNVRM:", ""))
        found = None if _NO_EVIDENCE.search(text) else _matched(text)
        # Any program can write there with a higher number.
        if found and not (record and int(record.group(1)) >= 8):
            age_s = uptime_s - int(record.group(2)) / 1e6 if record and uptime_s else None
            own = kept.setdefault(found[:2], collections.deque(maxlen=_MOST_LINES_OF_A_KIND))
            own.append((start, (age_s, found[2])))
    return [line for _start, line in sorted(pair for own in kept.values() for pair in own)]


def log_faults(
    lines: Iterable[Line], works_now: Callable[[Event], bool], titles: Dict[str, str]
) -> Iterator[snapshot.FaultFacts]:
    """One for each part. `titles` names the GPUs by their address."""
    worst: Dict[Tuple[str, str], Tuple[Tuple[bool, bool], _Rule, str]] = {}
    corrected: Counter[str] = collections.Counter()
    for age_s, text in lines:
        found = _matched(text)
        if not found:
            continue
        rule, name, evidence = found
        key, is_old = (rule.kind, name), (age_s or 0) > DAY_S
        if not rule.status:
            _rank, earlier, said = worst.pop(key, ((), rule, ""))
            if earlier.status == "critical":
                worst[key] = ((False, False), earlier._replace(status="warning"), said)
            continue
        if rule.status == "critical" and works_now(Event(rule.kind, name, age_s)):
            rule = rule._replace(status="warning")
        if rule.status == "warning" and is_old:
            continue
        if rule.kind == "corrected":
            corrected[name] += faults.number(evidence.partition(": ")[2]) or 0
            if corrected[name] < error_counts.MOST_CORRECTED:
                continue
        rank = (rule.status == "critical", rule.remedy != "reset")
        if key not in worst or rank > worst[key][0]:
            worst[key] = (rank, rule, evidence)
    for (kind, name), (_rank, rule, evidence) in worst.items():
        check, title = _PARTS[kind]
        part = titles.get(name, title.format(name)) if name else "a GPU"
        was_lowered = rule.status == "warning" and rule not in _RULES
        problem = "had a fault earlier, and seems to work again" if was_lowered else rule.problem
        yield faults.fault(check, rule.status, part, problem, evidence, "inspect" if was_lowered else rule.remedy)
