# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds Torque's and OpenPBS's commands, among the four programs that are called qstat."""

import os
import re
from typing import Dict, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import this_host

_TORQUE_PREFIXES = ("/opt/torque/bin", "/opt/torque*/bin", "/usr/local/torque*/bin", "/cm/shared/apps/torque/*/bin")
_TORQUE_HOMES = ("/var/spool/torque", "/var/lib/torque", "/cm/shared/apps/torque/var/spool", "/var/spool/pbs")
_OPENPBS_PREFIXES = ("/opt/pbs/bin", "/opt/pbs/default/bin")
_DROPPED = ("PBS_QSTAT_", "PBSDEBUG")


def _environment(host: this_host.Host) -> Dict[str, str]:
    """Times are printed in the client's zone, unlabelled."""
    kept = {name: value for name, value in host.env.items() if not name.startswith(_DROPPED)}
    return {**kept, "TZ": "UTC0", "LC_ALL": "C"}


def _is_foreign(host: this_host.Host, folder: str) -> bool:
    """Grid Engine's qstat and Slurm's Perl wrapper take half a second to refuse `--version`."""
    if not this_host.find_program("pbsnodes", [folder]):
        return bool(this_host.find_program("qconf", [folder]))
    return bool(re.match(r"#!.*perl(?s:.*)\buse Slurm\b", host.text(os.path.join(folder, "qstat")) or ""))


def _folder(host: this_host.Host, prefixes: Sequence[str], version: str) -> Optional[str]:
    for folder in host.folders_with("qstat", prefixes):
        if not _is_foreign(host, folder):
            code, output = host.ask([os.path.join(folder, "qstat"), "--version"], _environment(host))
            if code == 0 and re.search(version, output, re.MULTILINE):
                return folder
    return None


def _torque_folder(host: this_host.Host) -> Optional[str]:
    return _folder(host, _TORQUE_PREFIXES, r"^[Vv]ersion: *[0-9]")


def torque_home(host: this_host.Host) -> str:
    """It is compiled in, and only `--about` tells it."""
    about = host.ask([os.path.join(_torque_folder(host) or "/", "qstat"), "--about"], _environment(host))[1]
    homes = [*re.findall(r"HomeDir: +(/\S+)", about), *filter(host.exists, _TORQUE_HOMES), _TORQUE_HOMES[0]]
    return host.env.get("PBS_SERVER_HOME") or str(homes[0])


def detect_torque(host: this_host.Host, backend: str) -> Optional[this_host.Installation]:
    folder = _torque_folder(host)
    if folder is None:
        return None
    named = host.env.get("PBS_DEFAULT") or host.exists(os.path.join(torque_home(host), "server_name"))
    return this_host.Installation(
        [folder, os.path.join(os.path.dirname(folder), "sbin")], _environment(host), bool(named), shared_command="qstat"
    )


def pbs_settings(host: this_host.Host) -> Dict[str, str]:
    """pbs.conf, which the environment overrides."""
    text = host.text(host.env.get("PBS_CONF_FILE") or "/etc/pbs.conf") or ""
    return {**dict(re.findall(r"(?m)^(PBS_\w+)=(\S+)", text)), **host.env}


def openpbs_home(host: this_host.Host) -> str:
    return pbs_settings(host).get("PBS_HOME", "/var/spool/pbs")


def detect_openpbs(host: this_host.Host, backend: str) -> Optional[this_host.Installation]:
    settings = pbs_settings(host)
    own = [os.path.join(settings["PBS_EXEC"], "bin")] if os.path.isabs(settings.get("PBS_EXEC", "")) else []
    folder = _folder(host, [*own, *_OPENPBS_PREFIXES], r"^pbs_version = ")
    if folder is None:
        return None
    path, fault = host.env.get("PBS_CONF_FILE"), None
    if path and not host.exists(path):
        fault = errors.SchedulerError(
            "config", f"PBS_CONF_FILE names {path}, which does not exist. Correct it, or unset it."
        )
    # Sites put a caching qstat of their own ahead of the real one, without the other commands.
    return this_host.Installation(
        folders=[folder, *own],
        env=_environment(host),
        configured="PBS_SERVER" in settings,
        fault=fault,
        shared_command="qstat",
    )
