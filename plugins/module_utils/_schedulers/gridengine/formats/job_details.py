# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads `qstat -xml -j`, which has another schema than the listings. Its list items have varying tags."""

import re
from typing import Collection, Dict, Iterable, Iterator, List, NamedTuple, Optional, Tuple
from xml.etree.ElementTree import Element

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

MEASURES = ("cpu", "mem", "io", "iow", "vmem", "maxvmem")
NOT_ASKED_FOR = "not contained in its hard queue list"

_SECRET = re.compile(
    rb"<(JB_(?:env_list|context|job_args|script_ptr|script_file|submission_command_line"
    rb"|mail_list|cwd|std(?:in|out|err)_path_list))>"
)
_LONGEST_TAG = 40
_MESSAGES_A_JOB = 10
_SUB_TASK_STATES = {"128": "running", "512": "transit", "65536": "completed"}


class Task(NamedTuple):
    usage: Dict[str, float]  # scaled, of the master and all sub-tasks
    sub_tasks: List[records.Data]
    has_ended_sub_tasks: bool
    errors: List[str]


class Details(NamedTuple):
    account: Optional[str]
    submitted_at: Optional[int]
    max_running: Optional[int]
    native: records.Data
    tasks: Dict[str, Task]
    messages: List[str]


def without_secrets(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Drop each job's environment, context, script, arguments, mail addresses and paths."""
    held, closing = b"", b""
    for chunk in chunks:
        held += chunk
        while True:
            if closing:
                _secret, found, rest = held.partition(closing)
                if not found:
                    break
                held, closing = rest, b""
            match = _SECRET.search(held)
            if not match:
                yield held[:-_LONGEST_TAG]
                break
            yield held[: match.start()]
            held, closing = held[match.end() :], b"</" + match.group(1) + b">"
        held = held[-_LONGEST_TAG:]
    if not closing:
        yield held


def _usage(items: Iterable[Element]) -> Dict[str, float]:
    measured = ((item.findtext("UA_name", ""), values.number(item.findtext("UA_value"))) for item in items)
    return {name: value for name, value in measured if name in MEASURES and value is not None}


def _task(element: Element) -> Task:
    usage = _usage(element.iterfind("JAT_scaled_usage_list/*"))
    sub_tasks = []
    parts = element.findall("JAT_task_list/*")
    for part in parts:
        scaled = _usage(part.iterfind("PET_scaled_usage/*"))
        usage.update({name: round(usage.get(name, 0) + value, 6) for name, value in scaled.items()})
        if part.findtext("PET_id") != "past_usage":  # the sum of those that have ended
            sub_tasks.append(
                {
                    "id": part.findtext("PET_id"),
                    "state": _SUB_TASK_STATES.get(part.findtext("PET_status", ""), "unknown"),
                    "queue": part.findtext("PET_granted_destin_identifier_list/*/JG_qname"),
                    "usage": scaled or None,
                    "raw_usage": _usage(part.iterfind("PET_usage/*")) or None,
                    "exit_status": None,
                }
            )
    errors = [qstat.plain(message.text) or "" for message in element.iterfind("JAT_message_list/*/QIM_message")]
    return Task(usage=usage, sub_tasks=sub_tasks, has_ended_sub_tasks=len(parts) > len(sub_tasks), errors=errors)


def _details(job: Element, tasks: Iterable[Tuple[str, Element]]) -> Details:
    text = job.findtext
    native = {
        "group": text("JB_group"),
        "job_share": values.integer(text("JB_jobshare")),
        "checkpoint_environment": text("JB_checkpoint_name"),
        "reservation": text("JB_ar") if values.integer(text("JB_ar")) else None,
        "begin_at": qstat.moment(text("JB_execution_time")),
    }
    return Details(
        account=qstat.plain(text("JB_account")),
        submitted_at=qstat.moment(text("JB_submission_time")),
        max_running=values.integer(text("JB_ja_task_concurrency")) or None,
        native=native,
        tasks={task: _task(element) for task, element in tasks},
        messages=[],
    )


def _keep(messages: List[str], message: str) -> None:
    """A large cell says of every other queue that the job did not ask for it. Those messages make way."""
    if len(messages) == _MESSAGES_A_JOB and NOT_ASKED_FOR not in message:
        for idle in [each for each in messages if NOT_ASKED_FOR in each][-1:]:
            messages.remove(idle)
    if len(messages) < _MESSAGES_A_JOB:
        messages.append(message)


def read_details(reply: replies.Reply, wanted: Collection[str]) -> Dict[str, Details]:
    """A job has no tag of its own. It is the parent of its number, and complete when the next one begins."""
    found: Dict[str, Details] = {}
    job_number, job = "", Element("")
    tasks: List[Tuple[str, Element]] = []

    def keep_job() -> None:
        if job_number in wanted and job_number not in found:
            found[job_number] = _details(job, tasks)
        job.clear()

    tags = ("JB_job_number", "JAT_task_number", "MES_message")
    for element, parent in qstat.blocks(reply, ("detailed_job_info", "unknown_jobs"), tags):
        if element.tag == "JAT_task_number":
            tasks.append((element.text or "", parent))
            continue
        keep_job()
        if element.tag == "JB_job_number":
            job_number, job, tasks = element.text or "", parent, []
            continue
        for concerned in parent.iter("ULNG_value"):
            details = found.get(concerned.text or "")
            if details:
                _keep(details.messages, qstat.plain(element.text) or "")
        parent[0].clear()  # the list of jobs
    keep_job()
    return found
