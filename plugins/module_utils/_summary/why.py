# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""An obstacle with its evidence, as job_info returns it."""

import contextlib
import functools
from typing import Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    hostlists,
    records,
    rules,
    waiting,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import caps, placement, why_ended

_HOSTLIST_ITEMS = 10


def _jobs_named(ids: Sequence[str]) -> str:
    return f"job{'s' if len(ids) > 1 else ''} {wording.some_of(ids)}"


def _limit_words(limit: rules.Limit, requested: Optional[float]) -> str:
    whom = {
        "total": "",
        "user": f" {limit.holder or 'each user'}",
        "job": " each job",
    }.get(limit.per, f" {limit.per} {limit.holder}" if limit.holder else "")
    where = " on each node" if limit.per == "node" else " in all" if limit.per == "total" else ""
    words = f"{rules.owner_of(limit.scope, limit.name)} allows{whom} {rules.amount(limit.maximum, limit.unit)}{where}"
    words += "." if limit.scope == "quota" else f" ({limit.setting})."
    asks = None if requested is None else f"job asks for {rules.figure(requested)}."
    if limit.used is None:
        return f"{words} This {asks}" if asks else words
    used = rules.figure(limit.used)
    words += f" {used} {'is' if used == 1 else 'are'} in use"
    return f"{words}, and this {asks}" if asks else f"{words}."


def _license_words(limit: rules.Limit, requested: Optional[float], holders: Sequence[str]) -> str:
    free = rules.figure(max(0, limit.maximum - (limit.used or 0)))
    words = f"It asks for {rules.figure(requested or 0)} of the licence {limit.name}, and {free} of "
    words += f"{rules.figure(limit.maximum)} {'is' if free == 1 else 'are'} free."
    return f"{words} The others are held by {_jobs_named(holders)}." if holders else words


class Explanations:
    def __init__(self, around: waiting.Surroundings) -> None:
        self._around = around
        self._placement: Optional[placement.Placement] = None
        self._folded = functools.lru_cache(maxsize=256)(self._fold)

    @staticmethod
    def _fold(names: Tuple[str, ...]) -> str:
        return caps.capped_hostlist(hostlists.fold(names), _HOSTLIST_ITEMS)

    def _places(self) -> placement.Placement:
        self._placement = self._placement or placement.Placement(self._around)
        return self._placement

    def _dependency(self, job: records.Job, obstacle: waiting.Obstacle) -> waiting.Obstacle:
        others = self._around.others
        ids = list(job.dependencies if obstacle.jobs is None else obstacle.jobs)
        if obstacle.words or not ids:
            return obstacle
        states = [f"{each} ({others.state_of(each) or 'not listed'})" for each in ids[:6]]
        words, doomed = f"It waits for {_jobs_named(states)}", [each for each in ids if others.never_runs(each)]
        if obstacle.never:
            words += ", and that dependency can no longer be met."
        elif doomed and others.never_runs(job.id):
            words += f", and {_jobs_named(doomed)} can never start."
        else:
            known = all(map(others.state_of, ids))
            words += ", and that dependency can still be met." if known else "."
        never = obstacle.never or others.never_runs(job.id)
        return obstacle._replace(words=words, jobs=ids[: waiting.MOST_BLOCKING_JOBS], never=never)

    def _priority(self, job: records.Job, obstacle: waiting.Obstacle) -> waiting.Obstacle:
        if obstacle.words:
            return obstacle
        lines = [(*self._around.others.ahead_of(job, queue), queue) for queue in job.queues]
        count, ids, queue = min((line for line in lines if line[0]), default=(0, [], ""))
        if not count:
            return obstacle._replace(
                words="Jobs with a higher priority go first.", unseen="None is seen in its own queue."
            )
        words = f"{wording.plural(count, 'job')} {'is' if count == 1 else 'are'} ahead of it in queue {queue}"
        words += f", where its priority is {rules.figure(job.priority or 0)}."
        holders: Sequence[str] = ()
        with contextlib.suppress(errors.SchedulerError):  # its place in the queue is an answer without the nodes
            holders = self._places().holders_of_its_room(job)
        words += f" It would not fit now either, because of {_jobs_named(holders)}." if holders else ""
        return obstacle._replace(
            words=words, jobs=[*ids[: waiting.MOST_BLOCKING_JOBS - len(holders[:5])], *holders[:5]]
        )

    def _own_reservation(self, obstacle: waiting.Obstacle) -> waiting.Obstacle:
        words = f"It is to run in reservation {obstacle.reservation}"
        own = next((each for each in self._around.reservations() if each.name == obstacle.reservation), None)
        if own is None:
            return obstacle._replace(words=f"{words}.", unseen="That reservation can't be seen.")
        if (own.starts_at or 0) <= self._around.now:
            return obstacle._replace(words=f"{words}, which has begun, but does not take it now.", nodes=own.nodes)
        words += f", which begins at {wording.moment(own.starts_at or 0)}."
        return obstacle._replace(words=words, nodes=own.nodes, start_at=obstacle.start_at or own.starts_at)

    def _completed(self, job: records.Job, obstacle: waiting.Obstacle) -> waiting.Obstacle:
        cause, limit = obstacle.cause, obstacle.limit
        if limit:
            if cause == "license":
                words = _license_words(limit, obstacle.requested, obstacle.jobs or ())
            else:
                words = _limit_words(limit, obstacle.requested)
            return obstacle._replace(words=obstacle.words or words)
        reserved = self._places().reserved(job, obstacle) if obstacle.may_be_reserved else None
        if reserved:
            return reserved
        if cause == "dependency":
            return self._dependency(job, obstacle)
        if cause == "priority":
            return self._priority(job, obstacle)
        if cause == "begin_time" and not obstacle.words:
            when = wording.moment(obstacle.start_at) if obstacle.start_at else "a later time"
            return obstacle._replace(words=f"It was told not to start before {when}.")
        if cause == "reservation" and obstacle.reservation:
            return self._own_reservation(obstacle)
        if cause in ("nodes", "resources", "reservation") and obstacle.jobs is None:
            return self._places().examined(job, obstacle)
        return obstacle

    def record(self, job: records.Job, obstacle: waiting.Obstacle) -> records.Data:
        try:
            obstacle = self._completed(job, obstacle)
        except errors.SchedulerError as error:
            obstacle = obstacle._replace(unseen=f"The evidence could not be seen: {error}")
        reason = (job.reason or "").rstrip(".")
        own = f"The scheduler's reason is: {reason}." if reason else "The scheduler gives no reason."
        sentences = [obstacle.words or (f"It is held. {own}" if obstacle.cause == "hold" else own), obstacle.unseen]
        if not self._around.sees_all_jobs and obstacle.cause not in ("hold", "begin_time", "queue"):
            sentences.append("Other users' jobs are hidden from this user.")
        start = wording.moment(obstacle.start_at or 0)
        if (obstacle.start_at or 0) > self._around.now and start not in (obstacle.words or ""):
            sentences.append(f"It is expected to start at {start}.")
        limit = obstacle.limit
        return {
            **dict.fromkeys(why_ended.KEYS),
            "cause": obstacle.cause,
            "summary": " ".join(" ".join(filter(None, sentences)).split()),
            "limit": limit
            and {
                "scope": limit.scope,
                "name": limit.name,
                "setting": limit.setting,
                "resource": limit.resource,
                "unit": limit.unit,
                "max": limit.maximum,
                "used": limit.used,
                "requested": obstacle.requested,
            },
            "hostlist": self._folded(tuple(obstacle.nodes)) if obstacle.nodes else None,
            "reservation": obstacle.reservation,
            "blocking_jobs": list(obstacle.jobs or ()),
            "expected_start_at": obstacle.start_at,
            "never_starts": obstacle.never or job.problem == "never_runnable",
        }
