# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads what qconf shows: settings, execution hosts and event clients."""

import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_SETTING = re.compile(r"([a-z][a-z_0-9]*)[ \t]+(\S.*?)\s*$")
_PAIR = re.compile(r"([^\s,=]+)=([^\s,(]*)")
_CLIENT = re.compile(r"(?m)^ *([0-9]{1,9}) +(\S.*?) +(\S+) *$")


class ExecHost(NamedTuple):
    capacities: Dict[str, str]  # its complex_values
    load_values: Dict[str, str]
    usage_scaling: Optional[Dict[str, float]]  # None for NONE: the qmaster treats that unlike a list


def _settings(reply: replies.Reply) -> Iterator[Tuple[str, str]]:
    held = ""
    for line in reply.lines():
        line = held + line.lstrip() if held else line  # noqa: PLW2901
        held = line[:-1] if line.endswith("\\") else ""
        match = None if held else _SETTING.match(line)
        if match:
            yield match.group(1), match.group(2)
    if held:
        raise reply.cut_off()


def config(reply: replies.Reply) -> records.Data:
    settings = {name: None if value.lower() == "none" else values.typed(value) for name, value in _settings(reply)}
    if "max_jobs" not in settings:
        raise errors.ParseError(f"{reply.label} lacks max_jobs, so it is cut off or not the global configuration.")
    return settings


def exec_hosts(reply: replies.Reply) -> Dict[str, ExecHost]:
    found: Dict[str, Dict[str, str]] = {}
    current: Dict[str, str] = {}
    for name, value in _settings(reply):
        if name == "hostname":
            current = found[value] = {}
        current[name] = value
    hosts = {}
    for name, settings in found.items():
        if "usage_scaling" not in settings:
            raise reply.cut_off()
        capacities, loads, scaling = (
            dict(_PAIR.findall(settings.get(key, ""))) for key in ("complex_values", "load_values", "usage_scaling")
        )
        factors = {
            key: factor for key, value in scaling.items() for factor in [values.number(value)] if factor is not None
        }
        hosts[name] = ExecHost(capacities, loads, factors or None)
    return hosts


def queue_settings(reply: replies.Reply) -> Dict[str, Dict[str, str]]:
    """From `qconf -sq`, by the name of each cluster queue or queue instance."""
    found: Dict[str, Dict[str, str]] = {}
    queue = ""
    for name, value in _settings(reply):
        if name == "qname":
            queue = value
        elif name == "hostname":
            queue += f"@{value}"
        else:
            found.setdefault(queue, {})[name] = value
    return found


def event_clients(text: str) -> List[records.Data]:
    return [{"id": int(client), "name": name, "host": host} for client, name, host in _CLIENT.findall(text)]
