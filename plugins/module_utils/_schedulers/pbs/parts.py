# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Puts the parts of Torque or OpenPBS together."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry, reading
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import (
    accounting,
    accounting_files,
    reader,
    saved_files,
    why,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.dialects import interface, openpbs, torque
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources


def open_parts(scheduler: str, source: sources.Source, backend: str) -> reading.Parts:
    by_hand = backend == entry.BY_HAND
    if scheduler == "openpbs":
        dialect: interface.Dialect = openpbs.OpenPbs(source)
    else:
        dialect = (saved_files.SavedTorque if by_hand else torque.Torque)(source)
    own = (saved_files.SavedReader if by_hand else reader.PbsReader)(dialect)
    files = (saved_files.SavedAccounting if by_hand else accounting_files.AccountingFiles)(dialect.client, dialect.home)
    return reading.Parts(own, accounting.PbsAccounting(own, files, tells_time=not by_hand), why.PbsExplainer(own))
