# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Why a Torque or OpenPBS job waits: the scheduler's comment, with the figures of the limit that it names."""

import contextlib
import re
import shlex
from typing import Dict, List, Optional, Sequence, Tuple, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, explainer
from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings, errors, records, rules, waiting
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import (
    reader as pbs_reader,
    rules as pbs_rules,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import (
    demand,
    endings as ending_mapping,
    limits,
    reasons,
    server,
)

# The first that matches the comment decides.
_CAUSES = (
    (r"amount of (server|queue) resource", "limit"),
    (r"Insufficient amount|^Node has|enough|No available|too few|placement|Node is|does not exist", "resources"),
    (r"limit", "limit"),
    (r"Queue not|^Queue is", "queue"),
    (r"confirmed reservation|[Dd]edicated [Tt]ime", "reservation"),
    (r"top job|strict|fairshare|starving|Draining system", "priority"),
    (r"primetime", "begin_time"),
    (r"license", "license"),
)
_SHORT = re.compile(r"amount of (server|queue) resource: (\S+)(?: \(R: (\S+) A: (\S+) T: (\S+)\))?")
_ON_RESOURCE = re.compile(r"on resource (\S+)")
_QUEUE = re.compile(r"^Queue |\b(?:in|reached) queue\b")
_PER = re.compile(r"(?i)^(user|group|project) |(?:per-|exceed |reached for )(user|group|project)\b")


def _demand(job: records.Job) -> Optional[records.Demand]:
    return demand.demand_of(
        "".join(f"\n    {name} = {value}" for name, value in job.details.items() if "_List." in name)
    )


class PbsExplainer(explainer.Explainer):
    @asking.asked_once
    def _limits(self) -> Dict[Tuple[Optional[str], str, str, Optional[str]], rules.Limit]:
        """Those on running jobs, by queue, resource, what they hold for, and its name."""
        defined = cast(pbs_rules.PbsRules, self.reader.rules()).defined()
        running = [each for each in defined if each.setting.startswith("max_") and not limits.counts_waiting_jobs(each)]
        return {(each.name, each.resource, each.per, each.holder): each for each in running}

    @asking.asked_once
    def _uses(self) -> Dict[rules.Limit, Optional[float]]:
        return {}

    def held(self, job: records.Job) -> waiting.Obstacle:
        if job.waits_for == reasons.ARRAY_LIMIT.reason:
            return self._array(job)
        if job.waits_for == "Dependency":
            return waiting.Obstacle("dependency")
        comment = job.details.get("comment")
        said = f" Its comment is: {comment.rstrip('.')}." if comment and job.problem else ""
        kinds = re.sub("[^uos]", "", job.details.get("Hold_Types") or "")
        command = " ".join(("qrls", *([f"-h {kinds}"] if kinds.strip("u") else []), shlex.quote(job.id)))
        return waiting.Obstacle("hold", f"It is held ({job.waits_for}) until `{command}` releases it.{said}")

    def deferred(self, job: records.Job) -> waiting.Obstacle:
        words = "Its files could not be staged in, so it is tried again later." if job.problem else None
        return waiting.Obstacle("begin_time", words, start_at=values.epoch(job.details.get("Execution_Time")))

    def _array(self, job: records.Job) -> waiting.Obstacle:
        most = job.array and job.array.max_running
        if most:
            return self.array_limit(job, "max_run_subjobs", most)
        running = self.others.tasks_on_nodes(job.id)[: waiting.MOST_BLOCKING_JOBS]
        return waiting.Obstacle("limit", "Its array has as many running tasks as its slot limit allows.", jobs=running)

    def _with_holders(self, cause: str, limit: rules.Limit, requested: Optional[float]) -> waiting.Obstacle:
        def counts(other: records.Job) -> bool:
            return limits.counts_against(other, limit) and limits.holder_of(other, limit.per) == limit.holder

        uses = self._uses()
        if limit.used is None and limit not in uses:
            counted = filter(counts, self.others.on_nodes)
            hidden = self.reader.identity().partial_view is not False
            uses[limit] = None if hidden else sum(limits.requested(other, limit.resource) or 0 for other in counted)
        shown = limit._replace(used=uses.get(limit, limit.used))
        has_room = shown.used is not None and shown.used + (requested or 1) <= shown.maximum
        doubt = "These figures would let it start, so the scheduler's comment may be out of date." if has_room else None
        holders, never = self.holders(limit, counts), waiting.exceeds(requested, limit)
        return waiting.Obstacle(cause, limit=shown, requested=requested, jobs=holders, never=never, unseen=doubt)

    def _short(self, job: records.Job, said: str) -> Optional[waiting.Obstacle]:
        """The comment has what is requested, available and there in total."""
        match = _SHORT.search(said)
        requested, free, total = map(limits.quantity, match.groups()[2:] if match else (None,) * 3)
        if not match or free is None or total is None:
            return None
        place, resource = match.group(1, 2)
        limit = rules.Limit(
            scope="queue" if place == "queue" else "cluster",
            name=job.queues[0] if place == "queue" and job.queues else None,
            setting="resources_available",
            resource=resource,
            unit=limits.unit_of(resource, match.group(5)),
            maximum=total,
            used=total - free,
        )
        if job.problem == "never_runnable":  # such a comment gives the total as available
            defined = cast(pbs_rules.PbsRules, self.reader.rules()).defined()
            limit = limit._replace(used=next((each.used for each in defined if each[:4] == limit[:4]), None))
        if not pbs_rules.is_license(limit):
            return self._with_holders("limit", limit, requested)
        found = self._with_holders("license", limit, requested)
        return found._replace(limit=limit._replace(scope="license", name=resource, unit="licences"))

    def _limit(self, job: records.Job, said: str) -> waiting.Obstacle:
        if _SHORT.search(said):
            return self._short(job, said) or waiting.Obstacle("limit")
        queue = job.queues[0] if job.queues and _QUEUE.search(said) else None
        on, named = _ON_RESOURCE.search(said), _PER.search(said)
        resource = on.group(1) if on else "jobs"
        per = (named.group(1) or named.group(2)).lower() if named else "total"
        holder = limits.holder_of(job, per)
        limit = self._limits().get((queue, resource, per, holder)) or self._limits().get((queue, resource, per, None))
        if not limit or (per != "total" and not holder):
            return waiting.Obstacle("limit", unseen="No such limit can be seen now, so the comment may be out of date.")
        return self._with_holders("limit", limit._replace(holder=holder), limits.requested(job, resource))

    def _untried(self, job: records.Job) -> waiting.Obstacle:
        """Why no scheduler has looked at a job that has no comment."""
        reader = cast(pbs_reader.PbsReader, self.reader)
        with contextlib.suppress(errors.SchedulerError):
            queues, name = asking.unless_absent(reader.queue_settings) or {}, next(iter(job.queues), "")
            closed = server.closed_destinations(queues.get(name, {}), queues)
            if closed:
                return waiting.Obstacle(
                    "queue", f"Queue {name} routes only to {', '.join(closed)}, which takes no job."
                )
            if name in queues and not server.is_set(queues[name], "started"):
                return waiting.Obstacle("queue", f"Queue {name} is stopped.")
            if not reader.dialect.is_scheduling() or reader.dialect.lacks_scheduler(queues.get(name, {})):
                return waiting.Obstacle(
                    "queue", "No scheduler starts its queue's jobs, because it is down or turned off."
                )
        return waiting.Obstacle("unknown", "The scheduler has left no comment on why it does not start.")

    def endings(self, finished: Sequence[records.Job]) -> List[endings.Ending]:
        runs = (
            job.details if isinstance(job.details, ending_mapping.Runs) else ending_mapping.Runs(job.details)
            for job in finished
        )
        return [ending_mapping.ending_of(cast(pbs_reader.PbsReader, self.reader).dialect.codes, each) for each in runs]

    def queued(self, job: records.Job) -> waiting.Obstacle:
        if job.waits_for == reasons.ARRAY_LIMIT.reason:
            return self._array(job)
        if job.deferred:
            return waiting.Obstacle("reservation", f"It waits for its reservation, {job.queues[0]}, to begin.", jobs=[])
        comment = job.details.get("comment") or ""
        if not reasons.is_verdict(comment):
            return self._untried(job)
        said = re.split(r": | - ", comment, maxsplit=1)[1]
        cause = next((cause for pattern, cause in _CAUSES if re.search(pattern, said)), "unknown")
        words = f"The scheduler says: {comment.strip().rstrip('.')}."
        obstacle = waiting.Obstacle(cause, words, jobs=None if cause == "resources" else [], demand=_demand(job))
        is_ordinary = not (job.queues and server.RESERVATION_QUEUE.match(job.queues[0]))
        obstacle = obstacle._replace(may_be_reserved=is_ordinary and cause in ("resources", "priority"))
        if cause == "limit":
            try:
                obstacle = self._limit(job, said)
            except errors.SchedulerError as error:
                obstacle = obstacle._replace(unseen=f"The limits could not be seen: {error}")
        start_at = values.epoch(job.details.get("estimated.start_time"))
        return obstacle._replace(start_at=start_at, never=obstacle.never or job.problem == "never_runnable")
