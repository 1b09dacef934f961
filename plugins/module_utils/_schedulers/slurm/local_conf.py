"""What this host's own slurm.conf tells, without asking the controller."""

import re
from typing import Dict, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import is_among
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.entry import config_path
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.host import Host

_SETTING = re.compile(r'(?im)^\s*(ClusterName|PrivateData|SlurmUser|Scheduler\w+|Include)[\s=]+"?([^\s#"]+)')


def _text(host: Host) -> str:
    return host.text(config_path(host) or "") or ""


def controllers(host: Host) -> List[str]:
    return re.findall(r"(?im)^\s*SlurmctldHost\s*=\s*([\w.-]+)", _text(host))


def clock_latency_if_controller(host: Host) -> Optional[int]:
    is_controller = any(is_among(name, host.names()) for name in controllers(host))
    return host.clock_latency() if is_controller else None


def settings(host: Host) -> Dict[str, str]:
    return {key.lower(): value for key, value in _SETTING.findall(_text(host))}


def munged_is_dead(host: Host) -> bool:
    """With the socket of a killed munged left behind, commands retry for a long time without a word."""
    text = _text(host)
    named = re.search(r"(?im)^\s*AuthInfo\s*=.*?socket=([^\s,#]+)", text)
    uses_munge = not re.search(r"(?im)^\s*AuthType\s*=\s*(?!\s|\S*munge)", text)
    return uses_munge and host.refuses(named.group(1) if named else "/var/run/munge/munge.socket.2")
