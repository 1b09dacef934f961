# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a job ended, as job_info returns it."""

import signal
from typing import List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings, hostlists, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import outages as outage_summary

_SIGNALS = {each.value: each.name for each in signal.Signals}
_MEANINGS = {
    "SIGSEGV": "an invalid access to memory",
    "SIGBUS": "a bus error",
    "SIGABRT": "the program aborted",
    "SIGFPE": "an arithmetic error",
    "SIGILL": "an instruction that the CPU lacks",
    "SIGXCPU": "the limit of CPU time",
    "SIGXFSZ": "the limit of a file's size",
}
_STATUSES = {126: "its command is not executable", 127: "its command was not found"}
_EARLIER = {"node_failure": "a node failed", "preempted": "it was preempted", "launch_failure": "it could not start"}
_MOST_EARLIER = 20
KEYS = (
    *("signal", "cancelled_by", "peak_memory_bytes", "requested_memory_bytes"),
    *("cpu_efficiency", "memory_efficiency", "earlier_runs"),
)


def signal_name(number: int) -> str:
    return _SIGNALS.get(number, f"signal {number}")


def _signal(job: records.Job, ending: endings.Ending) -> Optional[int]:
    """A shell reports a signal that ended its last command as 128 plus the signal."""
    status = job.exit_status or 0
    return ending.signal or (status - 128 if status - 128 in _SIGNALS and status < 160 else None)


def cause_of(job: records.Job, ending: endings.Ending) -> str:
    by_outcome = {"timeout": "time_limit", "cancelled": "cancelled", "success": "exit_status"}
    by_status = "signal" if _signal(job, ending) else "exit_status" if (job.exit_status or 0) > 0 else "unknown"
    return ending.cause or by_outcome.get(job.outcome or "", by_status)


def _hosts(names: Sequence[str]) -> str:
    hostlist = hostlists.fold(names)
    return hostlist if len(hostlist) <= 60 else f"{hostlist[:60]}..."


def _memory(ending: endings.Ending) -> str:
    peak, asked = ending.peak_memory_bytes, ending.requested_memory_bytes
    parts = [f"asked for {wording.size(asked)}"] if asked else []
    if peak and asked and peak < 0.9 * asked:  # memory is sampled, and the kernel ends a job between two samples
        return f"it {parts[0]}, and the last sample before its end showed {wording.size(peak)}"
    parts[:0] = [f"used up to {wording.size(peak)}"] if peak else []
    return f"it {' and '.join(parts)}" if parts else ""


def _node_failure(job: records.Job, ending: endings.Ending, found: Sequence[endings.Outage], when: str) -> str:
    names = [each.node for each in found] or ending.failed_nodes or job.nodes
    is_sure = found or ending.failed_nodes or len(job.nodes) == 1
    who = f"node {_hosts(names)}" if is_sure else f"one of its nodes {_hosts(names)}".rstrip()
    reasons = wording.listed(list(dict.fromkeys(each.reason[:200] for each in found if each.reason)), most=2)
    return f"It was lost{when} because {who} failed" + (f" ({reasons})" if reasons else "")


def _clause(cause: str, job: records.Job, ending: endings.Ending, found: Sequence[endings.Outage]) -> str:
    ran_s = (job.ended_at or 0) - job.started_at if job.started_at and job.ended_at else None
    when = f" at {wording.moment(job.ended_at)}" if job.ended_at else ""
    when += "" if ran_s is None or ran_s < 0 else f" after {wording.duration(ran_s)}"
    number, memory = _signal(job, ending), _memory(ending)
    if cause == "node_failure":
        return _node_failure(job, ending, found, when)
    if cause == "signal" and number:
        name = signal_name(number)
        meaning = f" ({_MEANINGS[name]})" if name in _MEANINGS else ""
        return f"It was ended by {name}{meaning}{when}" + (f"; {memory}" if memory and name == "SIGKILL" else "")
    if cause == "exit_status" and job.outcome != "success":
        meaning = f" ({_STATUSES[job.exit_status]})" if job.exit_status in _STATUSES else ""
        return f"It exited with status {job.exit_status}{meaning}{when}"
    limit = f" of {wording.duration(job.time_limit_s)}" if job.time_limit_s else ""
    by = f" by {ending.cancelled_by}" if ending.cancelled_by else ""
    return {
        "exit_status": f"It succeeded{when}",
        "out_of_memory": f"It ran out of memory{when}" + (f": {memory}" if memory else ""),
        "time_limit": f"It reached its time limit{limit}{when}" if job.started_at else f"Its deadline passed{when}",
        "cancelled": f"It was cancelled{by}{when}" + ("" if job.started_at or job.nodes else ", before it had started"),
        "preempted": f"It was preempted by another job{when}",
        "launch_failure": f"It could not be started{f' on {_hosts(job.nodes)}' if job.nodes else ''}{when}",
    }.get(cause, f"It ended{when}, and the scheduler does not tell why")


def _earlier(runs: Sequence[endings.EarlierRun]) -> List[str]:
    if not runs:
        return []
    last = runs[-1]
    place = f" on {_hosts(last.nodes)}" if last.nodes else ""
    end = f"until {_EARLIER.get(last.cause or '', 'it was requeued')}"
    lead = "Before that it ran" if len(runs) == 1 else f"It had {len(runs)} earlier runs, the last"
    return [f"{lead}{place} {end}" + (f" at {wording.moment(last.ended_at)}." if last.ended_at else ".")]


def _ratio(part: Optional[float], whole: Optional[float]) -> Optional[float]:
    return round(part / whole, 4) if part and whole else None


def record(job: records.Job, ending: endings.Ending, outages: outage_summary.ByNode) -> records.Data:
    cause, number = cause_of(job, ending), _signal(job, ending)
    suspects = ending.failed_nodes or job.nodes if cause in ("node_failure", "launch_failure") else ()
    found = outage_summary.behind_a_failure(suspects, job.ended_at, outages) if cause == "node_failure" else []
    sentences = [f"{_clause(cause, job, ending, found)}.", ending.remark, *_earlier(ending.earlier_runs)]
    peak, asked = ending.peak_memory_bytes, ending.requested_memory_bytes
    held_s = (job.slots or 0) * ((job.usage or {}).get("wallclock") or 0)
    return {
        "cause": cause,
        "summary": " ".join(" ".join(filter(None, sentences)).split()),
        "limit": None,
        "hostlist": hostlists.fold([each.node for each in found] or suspects) or None,
        "reservation": None,
        "blocking_jobs": [],
        "expected_start_at": None,
        "never_starts": False,
        "signal": signal_name(number) if number and cause in ("signal", "out_of_memory") else None,
        "cancelled_by": ending.cancelled_by if cause == "cancelled" else None,
        "peak_memory_bytes": int(peak) if peak else None,
        "requested_memory_bytes": int(asked) if asked else None,
        "cpu_efficiency": _ratio(ending.cpu_s, held_s),
        "memory_efficiency": _ratio(peak, asked),
        "earlier_runs": [
            {
                "started_at": run.started_at,
                "ended_at": run.ended_at,
                "hostlist": hostlists.fold(run.nodes),
                "cause": run.cause,
            }
            for run in ending.earlier_runs[-_MOST_EARLIER:]
        ],
    }
