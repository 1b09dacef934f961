# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads `scontrol show`, with or without `-o`."""

import re
from typing import Dict, Iterator, List, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, secrets
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import fields, rows
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

_NOTHING = re.compile(r"^(No \w+ in the system|Node \S+ not found)", re.MULTILINE)
_SETTING = re.compile(r"^ {0,4}([A-Za-z][\w\[\]]*) += ?(.*)$", re.MULTILINE)
_SECRET = re.compile(
    r"(?im)^( *\w+Pass(?:word)? += )(?!\(null\)|/)\S.*|([ ,.](?:password|passwd|secret|token)=)[^\s,]+"
)
_WITH_UNIT = re.compile(r"([0-9]+) (?:sec|usec|min|percent|nodes/min)$")
_PING = re.compile(r"^ *Slurmctld\([^)]*\) at (\S+) (?:is|are) (\S+)", re.MULTILINE)


def blocks(output: str, key: str, label: str) -> List[str]:
    """Each record's text, from the value of its first key on."""
    found = re.split(rf"\n {{0,4}}{key}=", "\n" + output)[1:]
    if not found and not _NOTHING.search(output):
        raise errors.ParseError(
            f"{label} has no {key}= records. It begins {errors.excerpt(output)}. Save `scontrol show` in it."
        )
    last_line = output.rstrip().rpartition("\n")[2].strip()
    if last_line and f"{key}=".startswith(last_line):
        raise cut_off(label, key, "")
    return found


def pairs(key: str, block: str) -> Dict[str, str]:
    return dict(word.split("=", 1) for word in f"{key}={block}".split() if "=" in word)


def cut_off(label: str, key: str, block: str) -> errors.ParseError:
    return errors.ParseError(
        f"{label} is cut off or damaged at {errors.excerpt(f'{key}={block}', 40)}. Save all of it again."
    )


def _records(output: str, key: str, required: Sequence[str], label: str) -> Iterator[Dict[str, str]]:
    for block in blocks(output, key, label):
        record = pairs(key, block)
        if not all(name in record for name in required):
            raise cut_off(label, key, block)
        yield record


def partitions(output: str, label: str) -> List[rows.PartitionRow]:
    required = ("State", "TotalCPUs", "TotalNodes", "SelectTypeParameters")
    return [rows.partition_of(record) for record in _records(output, "PartitionName", required, label)]


def reservations(output: str, label: str) -> List[records.Reservation]:
    # A name may hold spaces.
    names = (block.partition(" StartTime=")[0] for block in blocks(output, "ReservationName", label))
    return [
        records.Reservation(
            name=name,
            nodes=fields.hosts(record["Nodes"]),
            starts_at=values.epoch(record["StartTime"]),
            ends_at=values.epoch(record["EndTime"]),
            maintenance="MAINT" in fields.names(record["Flags"]),
            flags=fields.names(record["Flags"]),
            users=fields.names(record.get("Users", "")),
        )
        for name, record in zip(
            names, _records(output, "ReservationName", ("StartTime", "EndTime", "Nodes", "Flags", "State"), label)
        )
    ]


def _setting(key: str, value: str) -> object:
    if value in ("", "(null)", "N/A", "(null type)"):
        return None
    if key in ("ClusterName", "SLURM_VERSION"):
        return value
    if key == "BOOT_TIME":
        return values.epoch(value)
    with_unit = _WITH_UNIT.match(value)
    return values.typed(with_unit.group(1) if with_unit else value)


def _masked(output: str) -> str:
    return _SECRET.sub(lambda match: (match.group(1) or match.group(2)) + secrets.MASK, output)


def without_secrets(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Some plugins show their database's password among the settings."""
    return replies.in_whole_records(chunks, b"\n", lambda lines: _masked(lines.decode("latin-1")).encode("latin-1"))


def config(output: str, label: str) -> records.Data:
    settings: records.Data = {}
    for key, value in _SETTING.findall(_masked(output)):
        settings.setdefault(key, _setting(key, value.strip()))  # plugins' sections follow, and repeat names
    if not settings:
        raise errors.ParseError(
            f"{label} has no settings. It begins {errors.excerpt(output)}. Save `scontrol show config` in it."
        )
    if "WaitTime" not in settings:  # the last setting that every version prints
        raise errors.ParseError(f"{label} is cut off. Save all of `scontrol show config` again.")
    return settings


def config_time(output: str) -> Optional[int]:
    match = re.search(r"Configuration data as of ([0-9]{1,12})\n", output)
    return int(match.group(1)) if match else None


def controllers(output: str) -> List[records.Controller]:
    """Slurm before 18.08 joins them with slashes."""
    found: List[Tuple[str, str]] = []
    for hosts, states in _PING.findall(output):
        found.extend(zip(hosts.split("/"), states.split("/")))
    return [records.Controller(host, state == "UP") for host, state in found if host != "(NULL)"]


def parameter(settings: records.Data, name: str, group: str = "SchedulerParameters") -> Optional[int]:
    """A number from a setting that lists parameters."""
    return values.integer(fields.tres(str(settings.get(group) or "").lower()).get(name))
