# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Puts Grid Engine's parts together."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry, reading
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    accounting,
    accounting_files,
    clients,
    listings,
    qmaster,
    reader,
    saved_files,
    why,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources


def open_parts(source: sources.Source, backend: str) -> reading.Parts:
    client = clients.Client(source)
    if backend == entry.BY_HAND:
        own = saved_files.open_reader(client)
    else:
        files = accounting_files.AccountingFiles(client)
        own = reader.GridEngineReader(client, qmaster.Qmaster(client), listings.Listings(client), files)
    return reading.Parts(own, accounting.GridEngineAccounting(own), why.GridEngineExplainer(own))
