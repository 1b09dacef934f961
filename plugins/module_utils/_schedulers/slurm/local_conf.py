"""What this host's own slurm.conf tells, without asking the controller."""

import os
import re
from typing import Dict, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import is_among
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.entry import config_path
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.host import Host

SETTINGS = (
    *("ClusterName", "PrivateData", "SlurmUser", "SchedulerType", "SchedulerParameters", "SlurmctldParameters"),
    "SuspendProgram",
)

# Several settings may share a line.
_SETTING = re.compile(rf'(?im)(?:^|\s)({"|".join(SETTINGS)}|^[ \t]*Include(?=\s))[ \t=]+("[^"\n]*|\S+)')


def _text(host: Host) -> str:
    """Without comments, and with continued lines joined, as Slurm reads it."""
    text = re.sub(r"(?<!\\)#.*", "", host.text(config_path(host) or "") or "")
    return re.sub(r"\\[ \t\r]*\n[ \t]*", "", text)


def controllers(host: Host) -> List[str]:
    return re.findall(r"(?im)^\s*SlurmctldHost\s*=\s*([\w.-]+)", _text(host))


def _is_controller(host: Host) -> bool:
    return any(is_among(name, host.names()) for name in controllers(host))


def clock_latency_if_controller(host: Host) -> Optional[int]:
    return host.clock_latency() if _is_controller(host) else None


def cpus_if_controller(host: Host) -> Optional[int]:
    return os.cpu_count() if _is_controller(host) else None


def may_limit_rates(host: Host) -> bool:
    """True also where this host can't tell."""
    local = settings(host)
    return (
        "rl_enable" in local.get("slurmctldparameters", "").lower() or "include" in local or "clustername" not in local
    )


def settings(host: Host) -> Dict[str, str]:
    return {key.strip().lower(): value.lstrip('"') for key, value in _SETTING.findall(_text(host))}


def munged_is_dead(host: Host) -> bool:
    """With the socket of a killed munged left behind, commands retry for a long time without a word."""
    text = _text(host)
    named = re.search(r"(?im)^\s*AuthInfo\s*=.*?socket=([^\s,#]+)", text)
    uses_munge = not re.search(r"(?im)^\s*AuthType\s*=\s*(?!\s|\S*munge)", text)
    return uses_munge and host.refuses(named.group(1) if named else "/var/run/munge/munge.socket.2")
