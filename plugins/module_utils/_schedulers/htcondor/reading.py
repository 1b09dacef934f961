# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Declares the parts that read HTCondor."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import reading
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources


def _parts(source: sources.Source, backend: str) -> reading.Parts:
    from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import parts

    return parts.open_parts(source)


READING = {"htcondor": reading.Reading(_parts)}
