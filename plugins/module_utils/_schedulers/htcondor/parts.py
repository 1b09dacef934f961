# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Puts the parts of HTCondor together."""

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import reading
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import accounting, reader, why
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources


def open_parts(source: sources.Source) -> reading.Parts:
    own = reader.HtcondorReader(source)
    return reading.Parts(own, accounting.HtcondorAccounting(own), why.HtcondorExplainer(own))
