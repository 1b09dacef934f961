# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Streams a job listing, text or XML, as each job's id and attributes. Only attributes named here are ever read."""

import itertools
import re
from typing import Iterator, Match, Optional, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

# The key of a queued job's Resource_List as it was printed. Most are alike, so each is parsed only once.
REQUEST = "Resource_List"

_SUMMARY = (
    "job_state|queue|exec_host|exec_vnode|exec_gpus|Hold_Types|depend|comment|substate|qtime|etime|mtime|obittime|"
    "array_state_count|array_indices_submitted|array_indices_remaining|max_run_subjobs|job_array_request|Job_Owner|"
    "stime|start_time|comp_time|history_timestamp|Exit_status|exit_status|run_count|start_count|request_version"
)
_DETAIL = (
    f"{_SUMMARY}|Job_Name|euser|egroup|Account_Name|project|Priority|ctime|Execution_Time|eligible_time|total_runtime|"
    r"server|[Ss]ubmit_[Hh]ost|Rerunable|interactive|req_information\.(?:task_count|lprocs|gpus)\.\d+"
)
_GROUPS = "Resource_List|resources_used|estimated"
_LINES = (rf"\n    ({_SUMMARY}) = (.*)", rf"\n    ({_DETAIL}|(?:{_GROUPS})\.[\w-]+) = (.*)")
_ELEMENTS = (rf"<(?!/)({_SUMMARY})>([^<]*)", rf"<(?!/)({_DETAIL})>([^<]*)")
_REQUEST_LINES = re.compile(r"\n    Resource_List\..*(?:\n    Resource_List\..*)*")

_HEADER = "\nJob Id: "
_JOB_ID = re.compile(r"[0-9][^\s<]*")
_ENVIRONMENT = "\n    Variable_List = "
_ESCAPED_LINES = re.compile(r"(?s)(?:[^\\\n]+|\\.)*")
_MISPLACED_BREAK = re.compile(r"\n(?!\t|    (?:Job_Name|Account_Name) = ).{0,69}\n\t")
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos);")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


def _is_forged(before: str, record: str) -> bool:
    """Without -w, newlines in a value are printed raw, so that a variable or a comment can spell a job."""
    if before.replace("\n\t", "").endswith("\\"):  # Torque's mark on a newline in a variable
        return True
    if not re.search(r"\n    (?:Variable_List|comment|[Ss]ubmit_arg\w+) = ", before):
        return False
    if any(line in before and line not in record for line in ("\n    Job_Owner = ", "\n    ctime = ")):
        return True
    # qstat wraps a value by its length, whatever newlines it holds, and so breaks a forgery's short lines.
    head = "\n" + record.partition("\n    mtime = ")[0].partition("\n    Checkpoint = ")[0].partition("\n    ctime")[0]
    return "\n    ctime" in record and bool(_MISPLACED_BREAK.search(head))


def _without_environment(record: str) -> str:
    head, _found, rest = stanzas.unwrapped(record).partition(_ENVIRONMENT)
    escaped = _ESCAPED_LINES.match(rest) if "\\\n" in rest else None
    # OpenPBS marks no newline, but it appends these two variables to the user's.
    end = max(escaped.end() if escaped else 0, rest.rfind(",PBS_O_QUEUE="), rest.rfind(",PBS_O_HOST="))
    return head + "\n" + rest[end:].partition("\n")[2]


def _text_records(reply: replies.Reply) -> Iterator[str]:
    reply.chunks = itertools.chain([b"\n"], reply.chunks)
    records = itertools.chain.from_iterable(reply.split(_HEADER))
    preamble = next(records, "")
    before, last = "", next(records, None)
    if last is None:
        if preamble.strip():
            raise stanzas.no_records(reply, "job", preamble)
        return
    newest = last
    for newest in records:
        if not reply.verbatim and _is_forged(last, newest):
            last += _HEADER + newest
        else:
            yield last
            before, last = last, newest
    if stanzas.is_finished(reply, newest):
        cut = bool(re.search(r"\n\nJ(?:o(?:b(?: (?:I(?:d:?)?)?)?)?)?\n?\Z", newest))
    else:
        closing = ("\n    submit_host = ", "\n    Submit_Host = ", "\n    project = ")
        forged = newest is not last
        cut = (forged and "\n    Job_Owner = " in newest) or (forged and newest.count("\n") < 4)
        cut = cut or any(line in before and line not in newest for line in closing)
    if cut:
        raise reply.cut_off()
    yield last


def _checked(
    reply: replies.Reply, job_id: Optional[Match[str]], fields: stanzas.Fields, record: str
) -> Tuple[str, stanzas.Fields]:
    if not job_id or not fields.get("job_state"):
        start = record.partition("Variable_List")[0]
        raise errors.ParseError(
            f"{reply.label} is damaged or cut off: the job {errors.excerpt(start, 40)} has no id or no state."
        )
    return job_id.group(), fields


def resource_list(request: str) -> stanzas.Fields:
    """What is under REQUEST, from text or XML."""
    pattern = r"<([\w-]+)>([^<]*)" if request.startswith("<") else r"\n    Resource_List\.([\w-]+) = (.*)"
    return {name: value.strip() for name, value in re.findall(pattern, request)}


def text_jobs(reply: replies.Reply, detail: bool) -> Iterator[Tuple[str, stanzas.Fields]]:
    attributes = re.compile(_LINES[detail]).findall
    for record in _text_records(reply):
        if reply.verbatim:
            lines = record.replace("\n\t", "")
            fields = dict(attributes(lines))
        else:
            lines = _without_environment(record)
            fields = {name: value.strip() for name, value in reversed(attributes(lines))}
        # What Torque's -L asks for is not in Resource_List.
        if fields.get("job_state") == "Q" and fields.get("request_version") != "2":
            request = _REQUEST_LINES.match(lines, lines.find("\n    Resource_List."))
            fields[REQUEST] = request.group() if request else ""
        yield _checked(reply, _JOB_ID.match(record), fields, record)


def _character(match: Match[str]) -> str:
    return _ENTITIES[match.group(1)]


def xml_jobs(reply: replies.Reply, detail: bool) -> Iterator[Tuple[str, stanzas.Fields]]:
    """Torque escapes `<` in values, so patterns are safe, and several times as fast as an XML parser."""
    attributes = re.compile(_ELEMENTS[detail]).findall
    opening = re.compile(r"<Job>\s*(?:<Job_Id>\s*)?")  # old releases put the id straight into <Job>
    records = itertools.chain.from_iterable(reply.split("</Job>"))
    record, listed = next(records, ""), False
    if "<!DOCTYPE" in record:
        raise errors.ParseError(f"{reply.label} declares a DOCTYPE or entities, which no scheduler does. Remove them.")
    for following in records:
        pairs = attributes(record)
        if detail:
            for group, body in re.findall(rf"(?s)<({_GROUPS})>(.*?)(?:</\1>|\Z)", record):
                pairs.extend((f"{group}.{name}", value) for name, value in re.findall(r"<([\w-]+)>([^<]*)", body))
            if "<req_information>" in record:
                tasks = re.findall(r"<((?:task_count|lprocs|gpus)\.\d+)>([^<]*)", record)
                pairs.extend((f"req_information.{name}", value) for name, value in tasks)
        fields = {name: value.strip() for name, value in reversed(pairs)}
        if "&" in record:
            fields.update([(name, _ENTITY.sub(_character, value)) for name, value in fields.items() if "&" in value])
        if fields.get("job_state") == "Q" and fields.get("request_version") != "2":
            fields[REQUEST] = record[record.find("<Resource_List>") : record.find("</Resource_List>")]
        start = opening.search(record)
        whole = start and record.find("<Job>", start.end()) < 0
        yield _checked(reply, _JOB_ID.match(record, start.end()) if start and whole else None, fields, record)
        record, listed = following, True
    if record.strip() and not listed and "<Data" not in record:
        raise stanzas.no_records(reply, "job", record)
    closed = re.search(r"(?:</Data>|<Data ?/>)(?!(?s:.*)<(?:Data|\?xml))", record)
    if "<Job>" in record or not (closed or not (listed or record.strip())):  # with no jobs, some print nothing
        raise reply.cut_off()
