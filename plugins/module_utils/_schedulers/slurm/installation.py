# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds Slurm's commands or pyslurm, and its configuration."""

import importlib.util
import inspect
import os
import re
import sys
from typing import Dict, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import munge
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import this_host

_PREFIXES = (
    "/opt/slurm/bin",
    "/opt/slurm/current/bin",
    "/opt/slurm*/bin",
    "/opt/slurm/*/bin",
    "/usr/local/slurm/bin",
    "/cm/shared/apps/slurm/current/bin",
    "/cm/local/apps/slurm/current/bin",
)
_CONFIG_FOLDERS = ("/etc/slurm", "/etc/slurm-llnl", "/usr/local/etc", "/run/slurm/conf")
_DROPPED = (
    "SBATCH_",
    "SCANCEL_",
    "SQUEUE_",
    "SINFO_",
    "SACCT",
    "SCONTROL_",
    "SDIAG_",
    "SREPORT_",
    "SLURM_CLUSTERS",
    "SLURM_JSON",
    "SLURM_DEBUG",
)
_FORCED = {"SLURM_TIME_FORMAT": "%s", "SLURM_BITSTR_LEN": "0", "TZ": "UTC0", "LC_ALL": "C"}
# On a node the script is in a zip, and as an argument it would fill `ps`. `-c` would import from the current folder.
_RUN_SCRIPT = "import sys; sys.path[:] = filter(None, sys.path); import os; exec(os.environ['HPC_PYSLURM_SCRIPT'])"


def config_path(host: this_host.Host) -> Optional[str]:
    """The slurm.conf that the commands most likely read."""
    beside = [os.path.join(os.path.dirname(folder), "etc") for folder in host.folders_with("scontrol", _PREFIXES)[:1]]
    paths = (os.path.join(folder, "slurm.conf") for folder in (*beside, *_CONFIG_FOLDERS))
    return host.env.get("SLURM_CONF") or next(filter(host.exists, paths), None)


def _config_fault(host: this_host.Host) -> Optional[errors.SchedulerError]:
    """The commands would wait a minute for the file to appear."""
    path = host.env.get("SLURM_CONF")
    if path and not host.exists(path):
        return errors.SchedulerError(
            "config", f"SLURM_CONF names {path}, which does not exist. Correct it, or unset it."
        )
    return None


def _environment(host: this_host.Host) -> Dict[str, str]:
    return {**{name: value for name, value in host.env.items() if not name.startswith(_DROPPED)}, **_FORCED}


def version_in(output: str) -> Optional[str]:
    match = re.search(r"(?m)^slurm\S* (\S+)", output)
    return match.group(1) if match else None


def local_version(host: this_host.Host) -> Optional[str]:
    """The version of the commands, for a message about pyslurm."""
    folders = host.folders_with("scontrol", _PREFIXES)
    if not folders or not config_path(host) or _config_fault(host):
        return None
    return version_in(host.ask((os.path.join(folders[0], "scontrol"), "--version"), _environment(host))[1])


def _through_pyslurm(installation: this_host.Installation) -> this_host.Installation:
    from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import pyslurm_child

    return installation._replace(
        backend="pyslurm",
        env={**installation.env, "HPC_PYSLURM_SCRIPT": inspect.getsource(pyslurm_child)},
        launchers={**installation.launchers, "pyslurm": (sys.executable, "-c", _RUN_SCRIPT)},
    )


def detect(host: this_host.Host, backend: str) -> Optional[this_host.Installation]:
    folders = host.folders_with("scontrol", _PREFIXES)
    wants_pyslurm = backend == "pyslurm" or (backend == "auto" and not folders)
    spec = importlib.util.find_spec("pyslurm") if wants_pyslurm else None  # finds it without running it
    has_pyslurm = bool(spec and spec.loader and spec.has_location)  # not any folder of that name
    if not folders and not has_pyslurm and backend != "pyslurm":
        return None
    configured = bool(config_path(host) or host.env.get("SLURM_CONF_SERVER"))
    installation = this_host.Installation(
        folders=folders,
        env=_environment(host),
        configured=configured,
        fault=_config_fault(host),
        launchers=munge.munge_launchers(host),
    )
    if not wants_pyslurm:
        return installation
    if has_pyslurm:
        return _through_pyslurm(installation)
    if not folders and not configured:
        host.searched.append(f"and for pyslurm in {sys.executable}")
        return None
    raise errors.InputError(
        f"pyslurm is not installed for {sys.executable} (Python {sys.version.split()[0]}), and this host has Slurm "
        f"{local_version(host) or 'of unknown version'}. Install the pyslurm of that release, or leave `backend` out."
    )
