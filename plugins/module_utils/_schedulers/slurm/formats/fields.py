# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The small notations that Slurm's commands share."""

import functools
import re
from typing import Dict, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values

NULLS = frozenset(("", "N/A", "n/a", "(null)", "None", "none", "Unknown", "None assigned"))

EXCLUSIVE = ("NO", "USER", "MCS", "TOPO")  # the values of a job's OverSubscribe
_SIZE = re.compile(r"([0-9]{1,18}(?:\.[0-9]+)?)([KMGTP]?)")


def text(value: Optional[str]) -> Optional[str]:
    return None if value in NULLS else value


@functools.lru_cache(maxsize=1024)
def names(value: Optional[str]) -> Tuple[str, ...]:
    return tuple(value.split(",")) if value and value not in NULLS else ()


@functools.lru_cache(maxsize=64)
def hosts(hostlist: Optional[str]) -> Tuple[str, ...]:
    if not hostlist or hostlist in NULLS:
        return ()
    if "[" not in hostlist:
        return tuple(hostlist.split(","))
    try:
        return tuple(hostlists.expand(hostlist))
    except errors.InputError as error:
        raise errors.ParseError(f"Slurm's output has a bad node list. {error}") from error


def tres(value: Optional[str]) -> Dict[str, str]:
    return dict(item.partition("=")[::2] for item in (value or "").split(",") if "=" in item)


def tres_gpus(resources: Dict[str, str]) -> Tuple[int, Dict[str, int]]:
    """The count, and the counts by type. The typed entries name the same devices again."""
    typed = {key[9:]: values.integer(value) or 0 for key, value in resources.items() if key.startswith("gres/gpu:")}
    return values.integer(resources.get("gres/gpu")) or sum(typed.values()), typed


def size_bytes(value: Optional[str]) -> Optional[float]:
    match = _SIZE.match(value or "")
    return float(match.group(1)) * 1024 ** " KMGTP".index(match.group(2) or " ") if match else None


def shell_status(code: int, signal: int) -> int:
    """A job's exit status as a shell reports it."""
    return 128 + signal if signal and not code else code


def exit_status(value: str) -> int:
    """Of `CODE:SIGNAL`, or on older versions of the status as wait(2) gives it."""
    code, colon, signal = value.partition(":")
    status = values.integer(code) or 0
    return shell_status(status, values.integer(signal) or 0) if colon else shell_status(status >> 8 & 255, status & 127)


def time_limit(minutes: int) -> str:
    """A time limit as scontrol prints it."""
    return f"{f'{minutes // 1440}-' if minutes >= 1440 else ''}{minutes // 60 % 24:02}:{minutes % 60:02}:00"


def masked_tasks(mask: str) -> str:
    """Accounting keeps an array's tasks that have not started as a bit mask."""
    return hostlists.fold_numbers(str(task) for task, bit in enumerate(reversed(f"{int(mask, 16):b}")) if bit == "1")
