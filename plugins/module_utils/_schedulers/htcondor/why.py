# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Why a job waits, and how it ended. `-better-analyze` calls a busy node able to run a job, so it is not used."""

import functools
import re
from typing import Dict, List, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import explainer
from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings, job_ids, records, rules, waiting
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import (
    reader as htcondor_reader,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.formats import ads
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.mapping import jobs


def _own_id(job: records.Job) -> str:
    """As its schedd knows it."""
    return job.id[: -len(job.queues[0]) - 1]


def _limits_of(job: records.Job) -> Dict[str, float]:
    found = re.findall(
        r"([\w.]+)(?::([0-9]{1,9}(?:\.[0-9]+)?))?", (job.details.text("concurrencylimits") or "").lower()
    )
    return {name: float(amount or 1) for name, amount in found}


def _ending(job: records.Job) -> endings.Ending:
    ad: ads.Ad = job.details
    cause, removal, (peak, asked) = jobs.hold_cause(ad), ad.text("removereason") or "", jobs.memory_of(ad)
    by_user, starts = re.search(r"by user ([\w.-]+)", removal), ad.whole("numshadowstarts") or 0
    reason = ad.text("holdreason") or ad.text("lastholdreason") if cause else None if by_user else removal
    sentences = [
        f"HTCondor's reason is: {reason[:300].rstrip('.')}." if reason else "",
        f"It was started {starts} times." * (starts > 1),
    ]
    return endings.Ending(
        cause=cause,
        signal=ad.whole("exitsignal") if ad.get("exitbysignal") is True else None,
        cancelled_by=by_user.group(1) if by_user else None,
        peak_memory_bytes=peak,
        requested_memory_bytes=asked,
        cpu_s=(job.usage or {}).get("cpu"),
        remark=" ".join(sentences).strip() or None,
    )


class HtcondorExplainer(explainer.Explainer):
    reader: htcondor_reader.HtcondorReader

    def __init__(self, reader: htcondor_reader.HtcondorReader) -> None:
        super().__init__(reader)
        self._unmatchable: Set[str] = set()
        self._in_use: Dict[str, float] = {}

    def prepare(self, pending: List[records.Job]) -> None:
        numbers: Dict[str, Set[str]] = {}
        for job in (job for job in pending if job.state == "queued"):
            numbers.setdefault(job.queues[0], set()).add(job_ids.key_of(job.id).number)
        for schedd, own in numbers.items():
            ask = functools.partial(self.reader.unmatchable, schedd, own)
            self._unmatchable.update(self.reader.notes.optional("which jobs no node suits", ask) or ())
        for job in self.others.on_nodes:
            for name, amount in _limits_of(job).items():
                self._in_use[name] = self._in_use.get(name, 0) + amount

    def endings(self, finished: Sequence[records.Job]) -> List[endings.Ending]:
        return list(map(_ending, finished))

    def held(self, job: records.Job) -> waiting.Obstacle:
        schedd = job.queues[0]
        number = job_ids.key_of(job.id).number if job.waits_for == jobs.NOT_MATERIALIZED else _own_id(job)
        words = f"It is held: {(job.reason or '')[:300].rstrip('.')}."
        return waiting.Obstacle("hold", f"{words} Release it with `condor_release -name {schedd} {number}`.")

    def deferred(self, job: records.Job) -> waiting.Obstacle:
        if job.waits_for == jobs.NOT_MATERIALIZED:
            return waiting.Obstacle(
                "limit", "The schedd makes these tasks only when earlier ones of their cluster end."
            )
        return waiting.Obstacle("begin_time", start_at=job.details.moment("deferraltime"))

    def _at_concurrency_limit(self, job: records.Job) -> Optional[waiting.Obstacle]:
        for name, amount in _limits_of(job).items():
            ask = functools.partial(self.reader.rules().concurrency_limit, name)
            maximum, used = self.reader.notes.optional("the concurrency limits", ask), self._in_use.get(name, 0)
            if maximum is not None and used + amount > maximum:
                limit = rules.Limit("license", name, f"{name.upper()}_LIMIT", name, "units", maximum, used)
                holders = self.holders(name, functools.partial(lambda own, other: own in _limits_of(other), name))
                return waiting.Obstacle("license", limit=limit, requested=amount, jobs=holders, never=amount > maximum)
        return None

    def _at_limit_of_the_schedd(self, job: records.Job) -> Optional[waiting.Obstacle]:
        for limit in self.reader.notes.optional("the limits", lambda: list(self.reader.rules().limits())) or ():
            if limit.name == job.queues[0] and limit.used is not None and limit.used >= limit.maximum:
                return waiting.Obstacle("limit", limit=limit, requested=1, never=not limit.maximum)
        return None

    def queued(self, job: records.Job) -> waiting.Obstacle:
        if not jobs.has_slot(job.details):
            return waiting.Obstacle("unknown", "It needs no slot, and its schedd has not started it yet.")
        if self.reader.identity().scheduling is False:
            return waiting.Obstacle("queue", "No negotiator answers, so no job is matched to a node.")
        at_limit = self._at_concurrency_limit(job) or self._at_limit_of_the_schedd(job)
        if at_limit:
            return at_limit
        demand = job.demand and job.demand._replace(features=())
        if job.id not in self._unmatchable:
            return waiting.Obstacle("resources", demand=demand)
        nodes = self.reader.notes.optional("the nodes", lambda: self.reader.nodes(records.Query())) or ()
        out = [node.name for node in nodes if node.state not in records.AVAILABLE_STATES]
        out = [name for name in out if not (demand and demand.hosts) or name in demand.hosts]
        analysis = f"condor_q -name {job.queues[0]} -better-analyze {_own_id(job)}"
        words = f"No node {'in service ' * bool(out)}suits its requirements. `{analysis}` shows which fails."
        return waiting.Obstacle(
            "nodes" if out else "resources", words, jobs=[], nodes=out, never=bool(nodes) and not out
        )
