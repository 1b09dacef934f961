# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Rows of qstat as jobs, with the fields that a summary and the filters need."""

import fnmatch
import functools
from typing import Collection, Dict, Iterable, Iterator, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, task_ranges
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import (
    qstat,
    reasons as reason_format,
)

MAX_EXPANDED_TASKS = 1000000

# The first that the letters hold decides. N and P are Univa's preemption.
_STATES = (
    ("zf", "completed"),
    ("dx", "exiting"),
    ("E", "held"),
    ("sSTNP", "suspended"),
    ("t", "transit"),
    ("r", "running"),
    ("h", "held"),
    ("qw", "queued"),
)
_RANKS = (*(state for _letters, state in _STATES), "unknown")
_NOT_TOLD = reason_format.Reason(None)
_moment = functools.lru_cache(4096)(qstat.moment)  # jobs come in bursts


@functools.lru_cache(256)
def state_of(letters: str) -> str:
    return next((state for known, state in _STATES if any(letter in letters for letter in known)), "unknown")


def id_of(row: qstat.Row) -> str:
    return f"{row.number}.{row.tasks}" if row.tasks else row.number


def placed_rows(rows: Iterable[qstat.Row]) -> Dict[str, List[qstat.Row]]:
    """The rows of each job or array task that has started."""
    placed: Dict[str, List[qstat.Row]] = {}
    for row in rows:
        if row.section == "running":
            placed.setdefault(id_of(row), []).append(row)
    return placed


def spread(rows: Iterable[qstat.Row], by_instance: Iterable[qstat.Row]) -> List[qstat.Row]:
    """Give each running job of a listing without -f, which shows only its master queue, a row in each instance.

    That listing alone decides which jobs there are, so one that starts between the two calls is not lost.
    """
    places = placed_rows(by_instance)
    result = []
    for row in rows:
        found = places.get(id_of(row)) if row.section == "running" else None
        if found is None:
            result.append(row)
        elif found:
            fields = row.fields and {**row.fields, "master_queue": row.instance}
            result += [
                row._replace(letters=at.letters, instance=at.instance, slots=at.slots, fields=fields) for at in found
            ]
            found.clear()  # a site's default `-g t` repeats the job
    return result


def _distinct(rows: Iterable[qstat.Row], part: int) -> List[str]:
    return list(dict.fromkeys(row.instance.partition("@")[part] for row in rows if row.instance))


def placed_job(rows: Sequence[qstat.Row], dead_hosts: Collection[str] = ()) -> records.Job:
    # A parallel job shows S only in the queue instance that is suspended.
    row = rows[0] if len(rows) == 1 else min(rows, key=lambda each: _RANKS.index(state_of(each.letters)))
    state, nodes = state_of(row.letters), _distinct(rows, 2)
    stuck = state == "exiting" and any(node in dead_hosts for node in nodes)
    granted = row.fields.get("granted_pe")  # with `-g t` the master can have a row without a slot
    return records.Job(
        id=id_of(row),
        state=state,
        native_state=row.letters,
        queues=_distinct(rows, 0),
        nodes=nodes,
        problem="stuck_exiting" if stuck else "in_error" if "E" in row.letters else None,
        array=records.Array(row.number, row.tasks) if row.tasks else None,
        name=qstat.plain(row.name),
        user=row.user,
        reason="Deleted while its host does not respond" if stuck else None,
        slots=int(granted[0][1])
        if granted and str(granted[0][1]).isdecimal()
        else sum(r.slots or 0 for r in rows) or None,
        dependencies=row.predecessors,
        since_at=_moment(row.at) if state == "transit" else None,
        started_at=_moment(row.at),
    )


@functools.lru_cache(1024)
def _demand(slots: int, requests: Sequence[Tuple[str, str]]) -> Optional[records.Demand]:
    """None for a request of anything but time and GPUs: only the scheduler knows what is left of a consumable."""
    asked = dict(requests)
    if set(asked) - {*qstat.GPU_RESOURCES, "h_rt", "s_rt", "d_rt", "h_cpu", "s_cpu"}:
        return None
    return records.Demand(
        cpus=slots, gpus=sum(qstat.size(asked[name]) or 0 for name in qstat.GPU_RESOURCES if name in asked)
    )


class Backlog:
    """Judges the rows of jobs that don't run."""

    def __init__(
        self,
        instances: Sequence[qstat.QueueInstance],
        complete: bool,
        deferred: Collection[str],
        reasons: Mapping[str, reason_format.Reason],
        running: Sequence[qstat.Row],
    ) -> None:
        """`complete`: these are all instances. `deferred` and `reasons` go by job number."""
        self._complete = complete and bool(instances)  # a cloud cell that has scaled to zero has none
        self._deferred = deferred
        self._reasons = reasons
        self._started = {row.number for row in running}
        self._served_users = {row.user for row in running}
        members: Dict[str, List[qstat.QueueInstance]] = {}
        for each in instances:
            members.setdefault(each.queue, []).append(each)
        self._members = members
        # Access lists and resources may bar a job from the queues that are idle, so one that names no queue
        # starves only where no queue is more than half full.
        self._crowded = any(sum(2 * each.used - each.total for each in own) > 0 for own in members.values())
        self._place = functools.lru_cache(None)(self._find_place)

    def _find_place(self, wanted: Sequence[Optional[str]], parallel: bool) -> Tuple[Sequence[str], int]:
        """The queues that a request names, and the slots that they could give. A job that names none may run in any."""
        patterns = [(request or "").partition("@")[0] or "*" for request in wanted] or ["*"]
        # qsub also takes expressions with ! & | and brackets, which are left unjudged.
        patterns = ["*" if set(pattern) & set("!&|()") else pattern for pattern in patterns]
        slots = {
            name: [each.total for each in self._members[name] if not parallel or "P" in (each.type or "P")]
            for pattern in patterns
            for name in fnmatch.filter(self._members, pattern)
        }
        named = [pattern for pattern in patterns if not set(pattern) & set("*?[")]
        return tuple(dict.fromkeys((*named, *filter(slots.get, slots)))), sum(map(sum, slots.values()))

    def _why(self, row: qstat.Row, state: str, capacity: int) -> reason_format.Reason:
        if state == "held":
            if "E" in row.letters:
                return reason_format.Reason("Error", False, "in_error")
            return reason_format.Reason("Dependency" if row.predecessors else "Hold")
        if state != "queued":
            return reason_format.Reason("BeginTime") if state == "waiting" else _NOT_TOLD
        if self._complete and (row.slots or 0) > capacity:
            return reason_format.Reason("TooFewSlots", True, "never_runnable")
        reason = self._reasons.get(row.number, _NOT_TOLD)
        # An array that has running tasks is being served, whatever keeps the rest waiting.
        return reason._replace(limited=True) if row.number in self._started else reason

    def _demand(self, row: qstat.Row, reason: Optional[str]) -> Optional[records.Demand]:
        """A job of which the scheduler has said anything was found not to fit, unless it was only refused access.

        Without its messages a quota is invisible, so a user who has running jobs is taken to have reached one.
        """
        if reason not in (None, "QueueAccess") or row.user in self._served_users:
            return None
        names_hosts = any("@" in (request or "") for request in row.wanted)
        return None if names_hosts else _demand(row.slots or 1, row.requests)

    def job(self, row: qstat.Row) -> records.Job:
        state = "completed" if row.section == "zombie" else state_of(row.letters)
        if state == "queued" and row.number in self._deferred:
            state = "waiting"
        queues, capacity = self._place(row.wanted, (row.slots or 1) > 1)
        name, limited, problem = self._why(row, state, capacity)
        submitted_at = _moment(row.at)
        return records.Job(
            id=id_of(row),
            state=state,
            native_state=row.letters,
            queues=queues if row.wanted or state != "completed" else (),
            nodes=(),
            task_count=task_ranges.count(row.tasks) if row.tasks else 1,
            waits_for=name,
            limited=limited or (not row.wanted and self._crowded),
            problem=problem,
            since_at=submitted_at if state == "queued" else None,
            array=records.Array(row.number, row.tasks) if row.tasks else None,
            aliases=(),
            name=qstat.plain(row.name),
            user=row.user,
            deferred=name == "Reservation",
            at_limit="count" if name in ("UserJobLimit", "ArrayTaskLimit", "ResourceQuota") else None,
            demand=self._demand(row, name) if state == "queued" else None,
            reason=name,
            slots=row.slots,
            dependencies=row.predecessors,
            submitted_at=submitted_at,
        )


def single_tasks(job: records.Job) -> Iterator[records.Job]:
    """A row for each task of an array, as `qstat -g d` gives."""
    if job.array is None:
        yield job
        return
    if job.task_count > MAX_EXPANDED_TASKS:
        raise errors.InputError(
            f"Array {job.array.job_id} has more than {MAX_EXPANDED_TASKS:,} tasks. Leave `expand` out."
        )
    for numbers in task_ranges.parse(job.array.tasks):
        for task in map(str, numbers):
            yield job._replace(
                id=f"{job.array.job_id}.{task}", task_count=1, array=records.Array(job.array.job_id, task)
            )


def single_slots(job: records.Job, rows: Sequence[qstat.Row]) -> Iterator[records.Job]:
    """The rows of `qstat -g t`, of which only the master's counts."""
    for index, row in enumerate(sorted(rows, key=lambda each: each.fields.get("master") != "MASTER")):
        yield job._replace(
            queues=_distinct([row], 0),
            nodes=_distinct([row], 2),
            slots=row.slots,
            task_count=0 if index else 1,
            native={"queue": row.instance, "role": row.fields.get("master")},
        )
