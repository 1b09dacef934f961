# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads `qhost -xml`, which is all that a submit host is told about the execution hosts."""

from typing import Dict

from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies


def load_values(reply: replies.Reply) -> Dict[str, Dict[str, str]]:
    return {
        host.get("name", ""): {value.get("name", ""): value.text or "" for value in host if value.text != "-"}
        for host, _parent in qstat.blocks(reply, ("qhost",), ("host",))
        if host.get("name") != "global"
    }
