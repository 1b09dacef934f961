# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A fault of one part of a host, and what cures it."""

import re
from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import snapshot

JUST_BOOTED_S = 300  # until then, links and mounts may still be coming up
_ADVICE = {
    "reset": "Once no job uses it, reset it with `nvidia-smi -r` or AMD's `amd-smi reset -G`, or reboot the host.",
    "reboot": "Reboot the host once it is empty.",
    "reseat": "Power the host off, check that the part and its cables sit firmly, and replace it if the fault returns.",
    "replace": "Have the part replaced.",
    "remount": "Check the server and the network to it, then mount it again.",
    "inspect": "Read the lines around this one with `dmesg`.",
}


def fault(
    check: str, status: str, part: str, problem: str, evidence: str, remedy: str, advice: Optional[str] = None
) -> snapshot.FaultFacts:
    """`check` is the id without `host_`. `problem` continues a sentence that begins with `part`."""
    return snapshot.FaultFacts(
        check=f"host_{check}",
        status=status,
        part=part,
        problem=problem,
        evidence=" ".join(evidence.split())[:200],
        remedy=remedy,
        advice=advice or _ADVICE[remedy],
    )


def number(text: Optional[str]) -> Optional[int]:
    """The whole number with which a value begins. None for `N/A` and the like."""
    match = re.match(r"\s*([0-9]{1,20})", text or "")
    return int(match.group(1)) if match else None


def pci_address(text: str) -> str:
    """One spelling for that of nvidia-smi, `00000000:3B:00.0`, and those of the kernel, such as `0000:3b:00`."""
    match = re.search(r"([0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2})(?:\.[0-7])?(?![0-9a-f:])", text.lower())
    return match.group(1) if match else text[:40]
