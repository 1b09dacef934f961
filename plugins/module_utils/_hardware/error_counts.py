# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The errors that the kernel has counted since the boot: those of the memory (EDAC) and of AMD's GPUs (RAS)."""

import re
from typing import Iterator, List

from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import faults, sysfs
from ansible_collections.hpc.scheduler.plugins.module_utils._model import snapshot

MOST_CORRECTED = 100  # of one DIMM in a day
_CONTROLLER = r"(/sys/devices/system/edac/mc/(mc[0-9]+))"


def has_edac(tree: sysfs.Tree) -> bool:
    return any(tree.find(f"{_CONTROLLER}/ue_count"))


def memory_faults(tree: sysfs.Tree) -> Iterator[snapshot.FaultFacts]:
    for folder, name, kind, total in tree.find(f"{_CONTROLLER}/([uc]e)_count"):
        days = max(1.0, (faults.number(tree.text(f"{folder}/seconds_since_reset")) or 0) / 86400)
        counts = {
            f"the DIMM {tree.text(f'{dimm}/dimm_label') or dimm.rpartition('/')[2]}": faults.number(count) or 0
            for dimm, count in tree.find(rf"({folder}/\w+)/dimm_{kind}_count")
        }
        for part, count in (
            counts if any(counts.values()) else {f"the memory on {name}": faults.number(total) or 0}
        ).items():
            if kind == "ue" and count:
                yield faults.fault(
                    "kernel", "critical", part, "has had uncorrected errors", f"ue_count: {count}", "replace"
                )
            elif kind == "ce" and count / days >= MOST_CORRECTED:
                yield faults.fault(
                    "kernel", "warning", part, "has many corrected errors", f"ce_count: {count}", "replace"
                )


def amd_cards(tree: sysfs.Tree) -> List[str]:
    """The folders of the cards that count their errors."""
    return sorted({folder for folder, _text in tree.find(r"(/sys/class/drm/card[0-9]+/device)/ras/.*")})


def amd_faults(tree: sysfs.Tree) -> Iterator[snapshot.FaultFacts]:
    """A bad page is marked R once it is repaired, P until then, and F if that failed."""
    for folder in amd_cards(tree):
        part = f"the AMD GPU {folder.split('/')[4]} ({faults.pci_address(tree.text(folder))})"
        marks = re.findall(r"(?m): *([PF]) *$", tree.text(f"{folder}/ras/gpu_vram_bad_pages"))
        blocks = [name for name, text in tree.find(rf"{folder}/ras/(\w+_err_count)") if re.search(r"ue: *[1-9]", text)]
        if "F" in marks:
            yield faults.fault(
                "gpu", "critical", part, "could not retire a bad page", "gpu_vram_bad_pages: F", "replace"
            )
        elif marks or blocks:
            evidence = f"ue above 0 in {', '.join(blocks)}" if blocks else "gpu_vram_bad_pages: P"
            yield faults.fault("gpu", "warning", part, "has had uncorrectable errors", evidence, "reset")
