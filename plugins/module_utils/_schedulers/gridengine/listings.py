"""The qstat listings that queues, nodes and jobs share, each read once and no richer than the task needs."""

from typing import Dict, List, Tuple, Union

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import client
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.client import (
    EVERYONE,
    LISTING,
    NO_JOBS,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.mapping import jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.reply import Call
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source

# How much of the jobs a task needs. Each level holds all that the one before it does.
FOR_INSTANCES, FOR_RUNNING, FOR_SUMMARY, FOR_DETAIL = range(4)
FULL = ("-f", "-explain", "aAcE")
GPUS = ("-F", ",".join(qstat.GPU_RESOURCES))
EVERY_FIELD = ("-r", "-ext", "-urg", "-pri")


class Listings(client.Client):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._level = FOR_DETAIL if source.recording else FOR_INSTANCES
        self._listings: Dict[Tuple[str, ...], Union[qstat.Listing, SchedulerError]] = {}

    def _plan(self, level: int) -> None:
        self._level = max(self._level, level)

    def _instances_call(self) -> Call:
        resources = ("-F",) if self.source.recording else GPUS
        running = (*EVERYONE, "-s", "rs") if self._level > FOR_INSTANCES else NO_JOBS
        return self.qstat(LISTING if self.source.by_hand else client.INSTANCES, *FULL, *running, *resources)

    def _jobs_call(self, states: str = "az") -> Call:
        """Not with -f: that makes qstat five times slower on pending jobs."""
        return self.qstat(LISTING, *(EVERY_FIELD if self._level == FOR_DETAIL else ("-r",)), *EVERYONE, "-s", states)

    def _listing(self, call: Call) -> qstat.Listing:
        key = (call.name,) if self.source.by_hand else tuple(call.argv)
        if key not in self._listings:
            try:
                self._listings[key] = qstat.read_listing(self.ask(call), self.source.by_hand or "-ext" in call.argv)
            except SchedulerError as error:
                self._listings[key] = error
        listing = self._listings[key]
        if isinstance(listing, SchedulerError):
            raise listing
        return listing

    def _any_instances(self) -> List[qstat.QueueInstance]:
        return self._listing(self._instances_call()).instances

    def _instances(self) -> List[qstat.QueueInstance]:
        if self.source.by_hand and not self._any_instances():
            raise SchedulerError("absent", f"{LISTING} lists no queue instances. Save it with `qstat -f -xml`.")
        return self._any_instances()

    def _all_jobs(self) -> qstat.Listing:
        try:
            return self._listing(self._jobs_call())
        except SchedulerError as error:
            if self.source.replaying or "exit code" not in str(error):
                raise
        return self._listing(self._jobs_call("a"))  # the newest Open Cluster Scheduler has no zombies

    def _job_rows(self, level: int) -> List[qstat.Row]:
        self._plan(level)
        if self._level < FOR_SUMMARY and not self.source.replaying:
            return self._listing(self._instances_call()).rows or []
        listing = self._all_jobs()
        if listing.rows is None:
            raise SchedulerError("absent", f"{LISTING} lists no jobs. Save it with `qstat -xml -u '*'`.")
        if self.source.by_hand or listing.instances:
            return listing.rows
        return jobs.spread(listing.rows, self._listing(self._instances_call()).rows or ())
