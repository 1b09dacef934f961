# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a host has, in a form that can be compared with other hosts. What was not read is left out."""

import os
import re
from typing import Dict, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import fabric, file_systems, nvidia, sysfs
from ansible_collections.hpc.scheduler.plugins.module_utils._model import snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import kernel, this_host


def machine(host: this_host.Host) -> List[object]:
    """The CPUs' model, their number, the bytes of memory and the kernel's version."""
    model = re.search(r"(?m)^(?:model name|CPU part|cpu)\s*: (.*)", kernel.proc_text("cpuinfo"))
    return [model.group(1) if model else "", *host.hardware(), os.uname().release]


def _all_of(values: Sequence[str]) -> str:
    return ", ".join(sorted(set(values) - {"", "N/A"}))


def profile(
    own: Sequence[object],
    tree: Optional[sysfs.Tree],
    gpus: Optional[nvidia.Reading],
    mounts: Sequence[file_systems.Mount],
) -> snapshot.ProfileFacts:
    """`own` is what `machine` returned. The key of an amount is its unit, with a remark after a comma."""
    model, cpus, memory, release = own
    dmi = [
        tree.text(f"/sys/class/dmi/id/{name}") if tree else ""
        for name in ("sys_vendor", "product_name", "bios_version")
    ]
    amounts: Dict[str, int] = {"CPUs": int(str(cpus)), "MiB of memory": int(str(memory)) >> 20}
    amounts["shared mounts"] = sum(mount.is_due for mount in mounts)
    versions = {"kernel": str(release), "BIOS": dmi[2]}
    if tree:
        active = [port for port in fabric.read_ports(tree) if port.is_active]
        amounts["active fabric ports"] = len(active)
        for board in sorted({port.board for port in active}):
            like = [port for port in active if port.board == board]
            amounts[f"Gb/s, on the slowest port of {board or 'the fabric'}"] = min(port.gigabits for port in like)
            versions[f"firmware of {board or 'the fabric'}"] = _all_of([port.firmware for port in like])
    if gpus and gpus.gpus is not None:
        amounts.update({"GPUs": len(gpus.gpus)}, **({} if gpus.links is None else {"NVLinks": gpus.links}))
        versions["GPU driver"] = gpus.driver or ""
        versions["ECC mode"] = _all_of([gpu.ecc_mode for gpu in gpus.gpus])
        for name in sorted({gpu.model for gpu in gpus.gpus}):
            versions[f"VBIOS of {name}"] = _all_of([gpu.vbios for gpu in gpus.gpus if gpu.model == name])
    return snapshot.ProfileFacts(
        model=", ".join(filter(None, (" ".join(dmi[:2]).strip(), str(model)))),
        amounts=amounts,
        versions={name: text for name, text in versions.items() if text},
    )
