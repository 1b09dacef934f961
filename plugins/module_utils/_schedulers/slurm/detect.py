"""Finds Slurm's commands and configuration."""

import os
from typing import Any, Dict, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._errors import SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.adapter import Adapter, Scheduler
from ansible_collections.hpc.scheduler.plugins.module_utils._source.host import Host, Installation
from ansible_collections.hpc.scheduler.plugins.module_utils._source.source import Source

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


def config_path(host: Host) -> Optional[str]:
    """The slurm.conf that the commands most likely read."""
    beside = [os.path.join(os.path.dirname(folder), "etc") for folder in host.folders_with("scontrol", _PREFIXES)[:1]]
    paths = (os.path.join(folder, "slurm.conf") for folder in (*beside, *_CONFIG_FOLDERS))
    return host.env.get("SLURM_CONF") or next(filter(host.exists, paths), None)


def _config_fault(host: Host) -> Optional[SchedulerError]:
    """The commands would wait a minute for the file to appear."""
    path = host.env.get("SLURM_CONF")
    if path and not host.exists(path):
        return SchedulerError("config", f"SLURM_CONF names {path}, which does not exist. Correct it, or unset it.")
    return None


def _detect(host: Host, backend: str) -> Optional[Installation]:
    folders = host.folders_with("scontrol", _PREFIXES)
    if not folders:
        return None
    env: Dict[str, str] = {name: value for name, value in host.env.items() if not name.startswith(_DROPPED)}
    configured = bool(config_path(host) or env.get("SLURM_CONF_SERVER"))
    return Installation(folders, {**env, **_FORCED}, configured, "cli", _config_fault(host))


def _adapter(source: Source, backend: str) -> Adapter:
    from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.adapter import SlurmAdapter

    return SlurmAdapter(source)


def _checks() -> Sequence[Any]:
    from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.checks import CHECKS

    return CHECKS


SLURM = Scheduler(
    "slurm",
    _detect,
    _adapter,
    _checks,
    ("sdiag.json", "sdiag.txt", "nodes.txt", "partitions.txt", "config.txt", "reservations.txt", "ping.txt"),
)
