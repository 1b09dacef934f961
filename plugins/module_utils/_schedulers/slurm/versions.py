# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What follows from the version of Slurm."""

import re
from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records

_IRREGULAR_RELEASES = ((17, 2), (17, 11), (18, 8), (19, 5), (20, 2), (20, 11), (21, 8), (22, 5), (23, 2), (23, 11))


def release_number(version: str) -> Optional[int]:
    """Counts major releases. Since 23.11 there is one each May and November."""
    match = re.match(r"([0-9]{2})\.([0-9]{2})", version)
    if not match:
        return None
    year, month = int(match.group(1)), int(match.group(2))
    irregular = sum(release <= (year, month) for release in _IRREGULAR_RELEASES)
    return irregular + (2 * (year - 24) + 1 + (month > 5) if year >= 24 else 0)


def hides_nodes(settings: records.Data) -> bool:
    """Whether this Slurm hides the cloud nodes that are powered down."""
    release = re.match(r"[0-9]{2}\.[0-9]{2}", str(settings.get("SLURM_VERSION")))
    shows_them = re.search(r"(?i)cloud|\ball\b", str(settings.get("PrivateData")))
    return bool(release and release.group() < "23.02" and settings.get("SuspendProgram") and not shows_them)
