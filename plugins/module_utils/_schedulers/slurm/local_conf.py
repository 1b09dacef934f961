# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What this host's own slurm.conf tells, without asking the controller."""

import contextlib
import os
import re
from typing import Dict, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, host_names, hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import installation
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import this_host

SETTINGS = (
    *("ClusterName", "PrivateData", "SlurmUser", "SchedulerType", "SchedulerParameters", "SlurmctldParameters"),
    "SuspendProgram",
)

HOST_SETTINGS = (
    *("AuthType", "AuthInfo", "SlurmdParameters", "SlurmctldParameters", "SuspendProgram"),
    *("StateSaveLocation", "SlurmdSpoolDir", "SlurmctldLogFile", "SlurmdLogFile"),
)

_MOST_INCLUDES = 50
# Several settings may share a line.
_SETTING = re.compile(rf'(?im)(?:^|\s)({"|".join(SETTINGS)}|^[ \t]*Include(?=\s))[ \t=]+("[^"\n]*|\S+)')


def _text(host: this_host.Host, path: Optional[str] = None) -> str:
    """Without comments, and with continued lines joined, as Slurm reads it."""
    text = re.sub(r"(?<!\\)#.*", "", host.text(path or installation.config_path(host) or "") or "")
    return re.sub(r"\\[ \t\r]*\n[ \t]*", "", text)


def controllers(host: this_host.Host) -> List[str]:
    return re.findall(r"(?im)^\s*SlurmctldHost\s*=\s*([\w.-]+)", _text(host))


def _is_controller(host: this_host.Host) -> bool:
    return any(host_names.is_among(name, host.names()) for name in controllers(host))


def clock_latency_if_controller(host: this_host.Host) -> Optional[int]:
    return host.clock_latency() if _is_controller(host) else None


def cpus_if_controller(host: this_host.Host) -> Optional[int]:
    return os.cpu_count() if _is_controller(host) else None


def may_limit_rates(host: this_host.Host) -> bool:
    """Whether slurmctld limits the rate of requests, or this host can't rule that out."""
    local = settings(host)
    return (
        "rl_enable" in local.get("slurmctldparameters", "").lower() or "include" in local or "clustername" not in local
    )


def settings(host: this_host.Host) -> Dict[str, str]:
    return {key.strip().lower(): value.lstrip('"') for key, value in _SETTING.findall(_text(host))}


def munged_is_dead(host: this_host.Host) -> bool:
    """With the socket of a killed munged left behind, commands retry for a long time without a word."""
    text = _text(host)
    named = re.search(r"(?im)^\s*AuthInfo\s*=.*?socket=([^\s,#]+)", text)
    uses_munge = not re.search(r"(?im)^\s*AuthType\s*=\s*(?!\s|\S*munge)", text)
    return uses_munge and host.refuses(named.group(1) if named else "/var/run/munge/munge.socket.2")


def _with_includes(host: this_host.Host, name: str) -> str:
    """A file beside slurm.conf, and the files that it names."""
    folder = os.path.dirname(installation.config_path(host) or "")
    text = _text(host, name and os.path.join(folder, name)) if folder else ""
    included = re.findall(r"(?im)^\s*Include\s+(\S+)", text)[:_MOST_INCLUDES]
    return "\n".join([text, *(_text(host, os.path.join(folder, path)) for path in included)])


def host_settings(host: this_host.Host) -> Dict[str, str]:
    """Under the names of HOST_SETTINGS, with `file` where there is a slurm.conf."""
    names = {name.lower(): name for name in HOST_SETTINGS}
    found = re.findall(rf'(?im)(?:^|\s)({"|".join(names)})[ \t]*=[ \t]*"?([^\s"]+)', _with_includes(host, ""))
    return {"file": installation.config_path(host) or "", **{names[key.lower()]: value for key, value in found}}


def missing_gpus(host: this_host.Host, nodes: Sequence[str]) -> Optional[List[str]]:
    """The device files that gres.conf names for these nodes and that are not there. None if it names none."""
    files: List[str] = []
    for line in _with_includes(host, "gres.conf").splitlines():
        fields = {key.lower(): value for key, value in re.findall(r'(\w+)\s*=\s*"?([^\s"]+)', line)}
        if fields.get("name", "").lower() == "gpu" and "file" in fields:
            with contextlib.suppress(errors.HpcError):
                if "nodename" not in fields or set(nodes) & set(hostlists.expand(fields["nodename"])):
                    files += hostlists.expand(fields["file"])
    return [file for file in dict.fromkeys(files) if not host.exists(file)] if files else None
