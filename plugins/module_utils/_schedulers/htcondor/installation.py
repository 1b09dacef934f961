# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds HTCondor's commands."""

import os
from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import this_host

_PREFIXES = ("/opt/condor/bin", "/opt/condor*/bin", "/usr/local/condor/bin")
_CONFIGS = ("/etc/condor/condor_config", "/usr/local/etc/condor_config")


def detect(host: this_host.Host, backend: str) -> Optional[this_host.Installation]:
    folders = host.folders_with("condor_status", _PREFIXES)
    if not folders:
        return None
    path, fault = host.env.get("CONDOR_CONFIG"), None
    if path and path != "ONLY_ENV" and not path.endswith("|") and not host.exists(path):
        message = f"CONDOR_CONFIG names {path}, which does not exist. Correct it, or unset it."
        fault = errors.SchedulerError("config", message)
    env = {name: value for name, value in host.env.items() if not name.upper().startswith("_CONDOR_TOOL_")}
    return this_host.Installation(
        folders=[folders[0], os.path.join(os.path.dirname(folders[0]), "sbin")],
        env={**env, "TZ": "UTC0", "LC_ALL": "C"},
        configured=bool(path) or any(map(host.exists, _CONFIGS)),
        fault=fault,
    )
