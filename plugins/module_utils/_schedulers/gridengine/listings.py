# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The qstat listings that queues, nodes and jobs share, each read once and no richer than the task needs."""

from typing import Dict, List, Sequence, Set, Tuple, Union

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, windows
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import clients
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies

LISTING = "qstat.xml"
INSTANCES = "instances.xml"
EVERY_FIELD = ("-r", "-ext", "-urg", "-pri")

# How much of the jobs a task needs. Each level holds all that the one before it does.
FOR_INSTANCES, FOR_RUNNING, FOR_SUMMARY, FOR_DETAIL = range(4)

_FULL = ("-f", "-explain", "aAcE")
_GPUS = ("-F", ",".join(qstat.GPU_RESOURCES))
_RUNNING = (*clients.EVERYONE, "-s", "rs")


def of_users(instances: List[qstat.QueueInstance]) -> List[qstat.QueueInstance]:
    """A maintenance window has a queue of its own, which takes only test jobs."""
    return [each for each in instances if not each.queue.startswith(windows.PREFIX)]


class Listings:
    has_every_instance = True

    def __init__(self, client: clients.Client) -> None:
        self._client = client
        self.level = FOR_INSTANCES
        self._listings: Dict[Tuple[str, ...], Union[qstat.Listing, errors.SchedulerError]] = {}

    def plan(self, level: int) -> None:
        self.level = max(self.level, level)

    def instances_call(self) -> replies.Call:
        running = _RUNNING if self.level > FOR_INSTANCES else clients.NO_JOBS
        return self._client.qstat(INSTANCES, *_FULL, *running, *_GPUS, widest=(*_FULL, *_RUNNING, "-F"))

    def jobs_call(self, states: str = "az") -> replies.Call:
        """Not with -f: that makes qstat five times slower on pending jobs."""
        fields, filters = EVERY_FIELD if self.level == FOR_DETAIL else ("-r",), (*clients.EVERYONE, "-s", states)
        return self._client.qstat(LISTING, *fields, *filters, widest=(*EVERY_FIELD, *filters))

    def deferred_call(self) -> replies.Call:
        return self._client.qstat("deferred.xml", *clients.EVERYONE, "-s", "ha")

    def summaries_call(self) -> replies.Call:
        return self._client.qstat("queues.xml", "-g", "c", "-ext", *clients.NO_JOBS)

    def _listing(self, call: replies.Call) -> qstat.Listing:
        key = tuple(call.argv)
        if key not in self._listings:
            try:
                self._listings[key] = qstat.read_listing(self._client.ask(call), "-ext" in call.argv)
            except errors.SchedulerError as error:
                self._listings[key] = error
        listing = self._listings[key]
        if isinstance(listing, errors.SchedulerError):
            raise listing
        return listing

    def by_instance(self) -> qstat.Listing:
        return self._listing(self.instances_call())

    def instances(self) -> List[qstat.QueueInstance]:
        """All of the cell's that users' jobs can reach."""
        return of_users(self.by_instance().instances)

    def instances_on(self, hosts: Sequence[str]) -> List[qstat.QueueInstance]:
        wanted = ",".join(f"*@{name}" for name in hosts)
        reply = self._client.ask(
            self._client.qstat(replies.narrowed(INSTANCES, hosts), *_FULL, *clients.NO_JOBS, *_GPUS, "-q", wanted)
        )
        try:
            return of_users(qstat.read_listing(reply).instances)
        except errors.SchedulerError:
            if reply.exit_code != 1 or reply.stderr.strip():  # that is how qstat says that no queue matches
                raise
            return []

    def summaries(self) -> List[qstat.Summary]:
        """Without queues qstat prints nothing at all."""
        found = qstat.read_listing(self._client.ask(self.summaries_call()), may_be_empty=True).summaries
        return [each for each in found if not (each.get("name") or "").startswith(windows.PREFIX)]

    @asking.asked_once
    def deferred(self) -> Set[str]:
        """The numbers of the jobs whose start time lies ahead."""
        return {row.number for row in qstat.read_listing(self._client.ask(self.deferred_call())).rows or ()}

    def _all_jobs(self) -> qstat.Listing:
        try:
            return self._listing(self.jobs_call())
        except errors.CommandFailed as error:
            if error.explained:
                raise
        return self._listing(self.jobs_call("a"))  # the newest Open Cluster Scheduler has no zombies

    def job_rows(self, level: int) -> List[qstat.Row]:
        self.plan(level)
        if self.level < FOR_SUMMARY and self.by_instance().has_running_jobs:
            return self.by_instance().rows or []
        listing = self._all_jobs()
        rows = rows_of(listing)
        return rows if listing.instances else jobs.spread(rows, self.by_instance().rows or ())


def rows_of(listing: qstat.Listing) -> List[qstat.Row]:
    if listing.rows is None:
        raise errors.SchedulerError("absent", f"{LISTING} lists no jobs. Save it with `qstat -xml -u '*'`.")
    return listing.rows
