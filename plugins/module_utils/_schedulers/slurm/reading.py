# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Declares the parts that read Slurm."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry, reading
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources, this_host


def _connect(options: entry.ApiOptions, host: this_host.Host) -> sources.Source:
    from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import rest_client

    return rest_client.connect(options, host)


def _parts(source: sources.Source, backend: str) -> reading.Parts:
    from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import parts

    return parts.open_parts(source, backend)


READING = {"slurm": reading.Reading(_parts, _connect)}
