# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The attributes of a server or a queue as limits. Both dialects have the old style, and OpenPBS also the new."""

import re
import shlex
from typing import Iterator, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records, rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import resources

_OLD_STYLE = {
    **dict.fromkeys(("max_running", "max_queuable", "resources_available"), "total"),
    **dict.fromkeys(("max_user_run", "max_user_res", "max_user_queuable"), "user"),
    **dict.fromkeys(("max_group_run", "max_group_res"), "group"),
    "resources_max": "job",
}
_NEW_STYLE = ("max_run", "max_run_res", "max_queued", "max_queued_res")
_ENTRY = re.compile(r"\[([ugpo]): *(.+?) *= *([^=\]]*?) *\]")
_PER = {"u": "user", "g": "group", "p": "project", "o": "total"}
_UNITS = {"ncpus": "CPUs", "procct": "CPUs", "nodect": "nodes", "ngpus": "GPUs"}
_NEEDED_BY_EVERY_JOB = ("jobs", "ncpus", "nodect")


def quantity(value: object) -> Optional[float]:
    """A number, bytes or seconds."""
    text = str(value)
    plain = values.number(text)
    if plain is not None:
        return rules.figure(plain)
    return values.whole_seconds(text) if ":" in text else resources.size_bytes(text)


def counts_waiting_jobs(limit: rules.Limit) -> bool:
    return "_queu" in limit.setting


def unit_of(resource: str, text: str) -> str:
    plain = _UNITS.get(resource, f"of {resource}")
    return f"seconds of {resource}" if ":" in text else f"bytes of {resource}" if text.lower().endswith("b") else plain


def read_limits(queue: Optional[str], fields: stanzas.Fields) -> Iterator[rules.Limit]:
    """`queue` is None for the server. A `holder` of None stands for everyone who has no entry of their own."""
    for attribute, value in fields.items():
        setting, _dot, resource = attribute.partition(".")
        entries = [(_PER[kind], name, text) for kind, name, text in _ENTRY.findall(value) if setting in _NEW_STYLE]
        for per, name, text in [(_OLD_STYLE[setting], "PBS_ALL", value)] if setting in _OLD_STYLE else entries:
            maximum = quantity(text)
            if maximum is not None and maximum >= 0:
                yield rules.Limit(
                    scope="queue" if queue else "cluster",
                    name=queue,
                    setting=setting,
                    resource=resource or "jobs",
                    unit=unit_of(resource, text) if resource else "submitted jobs" if "_queu" in setting else "jobs",
                    maximum=maximum,
                    used=quantity(fields.get(f"resources_assigned.{resource}", 0))
                    if setting == "resources_available"
                    else None,
                    per=per,
                    holder=None if name in ("PBS_ALL", "PBS_GENERIC") else name.strip("\"'"),
                )


def is_zero(limit: rules.Limit) -> bool:
    return limit.maximum == 0 and limit.holder is None and limit.resource in _NEEDED_BY_EVERY_JOB


def fix_of(limit: rules.Limit) -> str:
    attribute = limit.setting + ("" if limit.resource == "jobs" else f".{limit.resource}")
    return "qmgr -c " + shlex.quote(f"unset {'queue ' + limit.name if limit.name else 'server'} {attribute}")


def holder_of(job: records.Job, per: str) -> Optional[str]:
    return {"user": job.user, "group": job.details.get("egroup"), "project": job.details.get("project")}.get(per)


def requested(job: records.Job, resource: str) -> Optional[float]:
    return 1 if resource == "jobs" else quantity(job.details.get(f"Resource_List.{resource}"))


def counts_against(job: records.Job, limit: rules.Limit) -> bool:
    """Whether the job counts against the limit, whoever owns it."""
    states = ("running", "exiting", *(records.PENDING_STATES if counts_waiting_jobs(limit) else ()))
    return job.state in states and (not limit.name or limit.name in job.queues) and bool(requested(job, limit.resource))
