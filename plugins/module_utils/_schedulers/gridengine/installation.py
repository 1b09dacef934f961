# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds a Grid Engine cell and its commands, as the cell's settings.sh would."""

import os
import re
from typing import Dict, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import munge
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import this_host

_PROFILES = ("/etc/profile.d/*.sh", "/etc/default/gridengine")
_ROOTS = (
    *(
        f"{parent}/{name}*"
        for parent in ("/opt", "/usr/local")
        for name in ("[sSuUaA][gG][eE]", "ge", "grid", "[og]cs")
    ),
    "/var/lib/gridengine",
    "/usr/share/gridengine",
    "/cm/shared/apps/[sua]ge/current",
    "/gridware/*",
    "/sched/sge/*",
)
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64*"}
_SETTING = re.compile(r"""(?m)^\s*(?:export\s+)?(SGE_(?:ROOT|CELL|CLUSTER_NAME|\w+_PORT))=["']?([\w./+-]+)["';\s]""")
_SOURCED = re.compile(r"(/[\w./+-]+)/([\w.+-]+)/common/settings\.sh")
_DROPPED = ("SGE_LOAD_AVG", "SGE_QSTAT_", "SGE_DEBUG", "SGE_COMMLIB_DEBUG", "SGE_LONG_", "SGE_ND", "MORE_INFO")
_FORCED = {"SGE_SINGLE_LINE": "1", "TZ": "UTC0", "LC_ALL": "C"}


def _settings(host: this_host.Host, path: str) -> Dict[str, str]:
    text = re.sub(r"(?m)^\s*#.*", "", host.text(path) or "") + "\n"
    sourced = _SOURCED.search(text)
    return {**dict(zip(("SGE_ROOT", "SGE_CELL"), sourced.groups() if sourced else ())), **dict(_SETTING.findall(text))}


def cell_folders(host: this_host.Host) -> List[str]:
    """SGE_ROOT/SGE_CELL of the cell to ask. Several mean that nothing on this host chooses between them."""
    root, cell = host.env.get("SGE_ROOT"), host.env.get("SGE_CELL")
    places: List[Tuple[str, Optional[str]]] = [(root, None)] if root else []
    if not root:
        beside = (os.path.dirname(os.path.dirname(folder)) for folder in host.folders_with("qconf"))
        profiles = (_settings(host, path) for pattern in _PROFILES for path in host.glob(pattern))
        places += [(folder, None) for folder in beside if folder != "/"]
        places += [(found["SGE_ROOT"], found.get("SGE_CELL")) for found in profiles if "SGE_ROOT" in found]
        places += [(pattern, None) for pattern in _ROOTS]
    for pattern, usual in places:
        for name in (cell,) if cell else (usual or "default", "*"):
            paths = host.glob(f"{pattern}/{name}/common/act_qmaster")
            folders = {os.path.realpath(path): os.path.dirname(os.path.dirname(path)) for path in paths}
            if folders:
                return list(folders.values())
    return [os.path.join(root, cell or "default")] if root else []


def cell_environment(host: this_host.Host, folders: Sequence[str]) -> Dict[str, str]:
    env = {name: value for name, value in host.env.items() if not name.startswith(_DROPPED)}
    for folder in folders[:1]:
        place = dict(zip(("SGE_ROOT", "SGE_CELL"), os.path.split(folder)))
        env = {**_settings(host, f"{folder}/common/settings.sh"), **env, **place}
    return {**env, **_FORCED}


def detect(host: this_host.Host, backend: str) -> Optional[this_host.Installation]:
    cells = cell_folders(host)
    env = cell_environment(host, cells)
    architecture = _ARCHITECTURES.get(os.uname().machine, "*")
    prefixes = [f"{env['SGE_ROOT']}/bin/{name}" for name in (f"*lx*-{architecture}", "linux-x64", "*")] if cells else []
    # Only Grid Engine has qconf, so the qstat beside it is not that of PBS.
    folders = [folder for folder in host.folders_with("qconf", prefixes) if this_host.find_program("qstat", [folder])]
    if not folders:
        host.searched.append("a cell named by SGE_ROOT or /etc/profile.d, or under /opt, /usr/local or /var/lib")
        return None
    fault = None
    if len(cells) > 1:
        fault = errors.SchedulerError(
            "config", f"This host has the cells {', '.join(cells)}. Set SGE_ROOT and SGE_CELL."
        )
    configured = any(host.exists(f"{cell}/common/act_qmaster") for cell in cells)
    folders += host.folders_with("sge_share_mon", [prefix.replace("/bin/", "/utilbin/") for prefix in prefixes])[:1]
    return this_host.Installation(
        folders=folders,
        env=env,
        configured=configured,
        fault=fault,
        launchers=munge.munge_launchers(host),
        shared_command="qstat",
    )
