# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Puts Slurm's parts together on the chosen backend."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, entry, reading
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import (
    accounting,
    reader as slurm_reader,
    why,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import cli, interface
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources


def _backend(name: str, source: sources.Source, notes: asking.Notes) -> interface.Backend:
    """Most nodes use the commands, and so never compile the other two."""
    if name == "rest":
        from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import rest

        return rest.RestBackend(source, notes)
    if name == "pyslurm":
        from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import pyslurm

        return pyslurm.PyslurmBackend(source, notes)
    return (cli.SavedOutput if name == entry.BY_HAND else cli.CliBackend)(source, notes)


def open_parts(source: sources.Source, backend: str) -> reading.Parts:
    notes = asking.Notes()
    reader = slurm_reader.SlurmReader(source, notes, _backend(backend, source, notes))
    return reading.Parts(reader, accounting.SlurmAccounting(reader), why.SlurmExplainer(reader))
