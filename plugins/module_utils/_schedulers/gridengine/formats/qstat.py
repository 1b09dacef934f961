# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads any `qstat -xml` listing: queue summaries, queue instances and job rows."""

import re
from typing import Any, Collection, Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple
from xml.etree.ElementTree import Element

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, xml_stream

GPU_RESOURCES = ("gpu", "gpus", "ngpus", "GPU", "gpu_card", "cuda")

# Open Cluster Scheduler lets a request hold for only the master task, or only the others.
HARD_REQUESTS = ("def_hard_request", "hard_request", "master_hard_request", "slave_hard_request")

_FAILURES = ("comunication_error", "communication_error")  # the first is Grid Engine's own spelling
_SIZE = re.compile(r"([0-9.]+)([kKmMgGtT]?)$")
_BLOCKS = ("job_list", "Queue-List", "cluster_queue_summary", "queue_info")


Summary = Dict[str, Optional[str]]  # a cluster queue's elements


class QueueInstance(NamedTuple):
    queue: str
    host: str
    letters: str
    used: int
    reserved: Optional[int]
    total: int
    load: Optional[float]
    arch: Optional[str]
    type: Optional[str]
    load_alarm: Optional[str]
    suspend_alarm: Optional[str]
    messages: Sequence[str]
    resources: Dict[str, Tuple[Optional[str], str]]  # each with its dominance and value


class Row(NamedTuple):
    """A running job has a row for each queue instance that it uses, and with `-g t` for each slot."""

    number: str
    tasks: Optional[str]
    letters: str
    section: str  # running, pending or zombie
    instance: Optional[str]
    slots: Optional[int]
    at: Optional[str]  # when it started, or was submitted if it does not run
    name: Optional[str]
    user: Optional[str]
    wanted: Sequence[Optional[str]]  # its hard queue requests
    predecessors: Sequence[str]
    requests: Sequence[Tuple[str, str]]  # the hard requests of a job that waits, in any scope
    fields: records.Data  # every element, where asked for; those that repeat as lists of (attributes, text)


class Listing(NamedTuple):
    summaries: List[Summary]
    instances: List[QueueInstance]
    rows: Optional[List[Row]]  # None in a listing of `-g c`
    has_running_jobs: bool  # it was not told to leave them out


def blocks(
    reply: replies.Reply, roots: Sequence[str], tags: Collection[str], may_be_empty: bool = False
) -> Iterator[Tuple[Element, Element]]:
    """Some commands report a dead qmaster as XML, and exit with 0."""
    for element, parent in xml_stream.elements(reply, (*roots, *_FAILURES), {"AN_text", *tags}, may_be_empty):
        if element.tag == "AN_text":
            said = (element.text or "")[:300]
            raise errors.SchedulerError("unreachable", f"{reply.label} failed: {said}. Check that sge_qmaster runs.")
        yield element, parent


def plain(text: Optional[str]) -> Optional[str]:
    """Son of Grid Engine writes `<` as `%lt;`."""
    return text.replace("%lt;", "<") if text else None


def moment(text: Optional[str]) -> Optional[int]:
    """Univa counts milliseconds, and Open Cluster Scheduler microseconds."""
    at = values.epoch(text)
    while at and at > 10**11:
        at //= 1000
    return at


def size(text: Optional[str]) -> Optional[int]:
    """Capital letters are powers of 1024, small ones of 1000."""
    match = _SIZE.match(text or "")
    value = values.number(match.group(1)) if match else None
    if not match or value is None:
        return None
    unit = match.group(2)
    return int(value * (1024 if unit.isupper() else 1000) ** " kmgt".index(unit.lower() or " "))


def _load(element: Element, resources: Mapping[str, Tuple[Optional[str], str]]) -> Optional[float]:
    """Some variants print the load for each CPU in its place."""
    load = values.number(element.findtext("load_avg"))
    if load is None and "load_avg" in resources:
        load = values.number(resources["load_avg"][1])
    per_cpu = values.number(element.findtext("np_load_avg")) if load is None else None
    cpus = values.number(resources["num_proc"][1]) if "num_proc" in resources else None
    return round(per_cpu * cpus, 5) if per_cpu is not None and cpus else load


def _instance(element: Element, label: str) -> QueueInstance:
    text = element.findtext
    queue, _at, host = (text("name") or "").partition("@")
    used, total = values.integer(text("slots_used")), values.integer(text("slots_total"))
    if not host or used is None or total is None:
        raise errors.ParseError(
            f"{label} has a queue instance without its name or slots. Save all of the output again."
        )
    resources = {
        item.get("name", ""): (item.get("type"), plain(item.text) or "") for item in element.findall("resource")
    }
    return QueueInstance(
        queue=queue,
        host=host,
        letters=(text("state") or "").strip(),
        used=used,
        reserved=values.integer(text("slots_resv")),
        total=total,
        load=_load(element, resources),
        arch=text("arch") or None,
        type=text("qtype"),
        load_alarm=plain(text("load-alarm-reason")),
        suspend_alarm=plain(text("suspend-alarm-reason")),
        messages=[plain(message.text) or "" for message in element.findall("message")],
        resources=resources,
    )


def _fields(element: Element) -> records.Data:
    fields: Dict[str, Any] = {}
    for child in element:
        tag = child.tag
        if tag.endswith(("_request", "_req_queue", "_pe", "_jobs", "_req")):
            fields.setdefault(tag, []).append((dict(child.items()), child.text))
        else:
            fields[tag] = child.text
    return fields


def _requests(element: Element) -> Sequence[Tuple[str, str]]:
    return tuple([(each.get("name", ""), each.text or "") for each in element if each.tag in HARD_REQUESTS])


def _row(element: Element, parent: Element, detail: bool, label: str) -> Row:
    text = element.findtext
    job_number = text("JB_job_number") or ""
    if not job_number.isdecimal():
        raise errors.ParseError(f"{label} has a job without a number. Save all of the output again.")
    section = element.get("state", "")
    letters = text("state") or ""
    waits_for = (
        (*element.findall("predecessor_jobs"), *element.findall("ad_predecessor_jobs")) if "h" in letters else ()
    )
    return Row(
        number=job_number,
        tasks=text("tasks") or None,
        letters=letters,
        section="zombie" if section.startswith("finished") else section,
        instance=(parent.findtext("name") if parent.tag == "Queue-List" else text("queue_name")) or None,
        slots=values.integer(text("slots")),
        at=text("JB_submission_time") or text("JAT_start_time") or text("JAT_submission_time"),
        name=text("JB_name"),
        user=text("JB_owner"),
        wanted=tuple([queue.text for queue in element.findall("hard_req_queue")]),
        predecessors=[job.text or "" for job in waits_for] if waits_for else (),
        requests=_requests(element) if section == "pending" else (),
        fields=_fields(element) if detail else {},
    )


def read_listing(reply: replies.Reply, detail: bool = False, may_be_empty: bool = False) -> Listing:
    summaries, instances, rows = [], [], []
    lists_jobs = False
    for element, parent in blocks(reply, ("job_info",), _BLOCKS, may_be_empty):
        if element.tag == "job_list":
            rows.append(_row(element, parent, detail, reply.label))
        elif element.tag == "Queue-List":
            instances.append(_instance(element, reply.label))
        elif element.tag == "queue_info":
            lists_jobs = True
        else:
            summaries.append({child.tag: child.text for child in element})
    return Listing(
        summaries=summaries,
        instances=instances,
        rows=rows if lists_jobs or rows else None,
        has_running_jobs="nobody" not in reply.argv,
    )
