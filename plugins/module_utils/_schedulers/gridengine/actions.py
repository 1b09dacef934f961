# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Test jobs on Grid Engine."""

import collections
import re
import time
from typing import Counter, Dict, List, Optional, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import actions, operator
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, windows
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import (
    clients,
    downtime,
    drainer,
    queue_settings,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import marks, qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

# With 99 Grid Engine would run the job again, and with 100 keep it in an error state.
_SCRIPT = "#!/bin/sh\n{}\nstatus=$?\ncase $status in 99|100) exit 1;; esac\nexit $status\n"
_CONTEXT = "hpc_canary"  # tells the job where a site's JSV has changed its name
_NEWEST_JOBS = 20
_FIRST_PAUSE_S = 0.1
_LONGEST_PAUSE_S = 2
_REPORT_S = 8  # how long qsub gets to report on a job that has left the queue
_SUBMITTED = re.compile(r"Your job ([0-9]+) .* has been submitted")
_OF_OTHER_PLACES = re.compile(r"hard queue list|offers only \w+:hostname=|^verification: no suitable")
_FULL = re.compile(r"is full|overloaded|offers only [hq]c:")
_BARRED = re.compile(r"limit|globally|permission|no access|disabled|not available|calendar|reservation")


def _name(instance: qstat.QueueInstance) -> str:
    return f"{instance.queue}@{instance.host}"


def _ending(output: str) -> operator.TestJobStatus:
    """qsub exits with 0 for a deleted job too, so only its words count. With -terse it would not tell of success."""
    said = operator.joined_lines(_SUBMITTED.sub("", output))
    exited = re.search(r"exited with exit code ([0-9]+)", said)
    if exited and exited.group(1) == "0":
        return operator.TestJobStatus("success", exit_status=0)
    if exited or re.search(r"because of signal|Unable to run job", said):
        return operator.TestJobStatus("failed", reason=said, exit_status=int(exited.group(1)) if exited else None)
    return operator.TestJobStatus("gone", reason=said or None)


def _suspends_others(subordinates: str, own: qstat.QueueInstance, neighbours: Sequence[qstat.QueueInstance]) -> bool:
    """Whether one more job in `own` would suspend a job of a queue in its subordinate_list."""
    busy = {each.queue for each in neighbours if each.used and "S" not in each.letters}
    slot_wise = re.match(r"slots=([0-9]+)\((.*)\)", subordinates)
    if slot_wise:
        below = {item.partition(":")[0] for item in re.split(r"[,\s]+", slot_wise.group(2))}
        return bool(busy & below) and own.used + sum(each.used for each in neighbours) >= int(slot_wise.group(1))
    thresholds = re.findall(r"([^\s,=]+)(?:=([0-9]+))?", subordinates)
    return any(queue in busy and own.used + 1 >= int(slots or own.total) for queue, slots in thresholds)


class GridEngineOperator(operator.Operator):
    cancel_command = "qdel"

    def __init__(self, source: sources.Source, order: operator.Order) -> None:
        super().__init__(source, order)
        self._client = clients.Client(source)
        self._waiters: Dict[str, replies.Call] = {}
        self._missed_at: Dict[str, float] = {}
        self._places: Dict[str, str] = {}
        self._gpus: Dict[str, str] = {}  # each host's name for them
        self._window = order.reservation if (order.reservation or "").startswith(windows.PREFIX) else None
        self._not_ours: Set[str] = set()
        self._ended: Dict[str, operator.TestJobStatus] = {}

    def _listing(self, *arguments: str) -> qstat.Listing:
        return qstat.read_listing(self._client.ask(self.call(*self._client.qstat("qstat", *arguments).argv)))

    def _own(self, option: str) -> Sequence[str]:
        user = self.source.user()
        return (option, user) if user else ()

    def placed(self, targets: Sequence[operator.Target]) -> List[operator.Target]:
        instances = self._listing("-f", *clients.NO_JOBS, "-F", ",".join(qstat.GPU_RESOURCES)).instances
        self._gpus = {each.host: name for each in instances for name in qstat.GPU_RESOURCES if name in each.resources}
        instances = [
            each
            for each in instances
            if (each.queue == self._window if self._window else not each.queue.startswith(windows.PREFIX))
            and (each.host in self._gpus or not self.order.gpus)
        ]
        targets = list(dict.fromkeys(each._replace(queue=self._window or each.queue) for each in targets))
        # qselect fails if nothing suits. The job then waits, and the scheduler says why.
        suited = (
            self.source.run(self.call("qselect", *self._own("-U"), "-l", f"h_rt={operator.TIME_LIMIT_S}"))
            .text()
            .split()
        )
        allowed = set(suited)
        used_on: Counter[str] = collections.Counter()
        for each in instances:
            used_on[each.host] += each.used

        def drawbacks(each: qstat.QueueInstance) -> Tuple[object, ...]:
            unfit = _name(each) not in allowed or "B" not in (each.type or "B") or not each.total
            out = bool(set(each.letters) - {"a"})
            is_full = bool(each.letters) or each.used >= each.total
            is_beside_others = used_on[each.host] > each.used  # a job here might suspend those of another queue
            return unfit, out, is_full, is_beside_others and not each.used, used_on[each.host], each.queue != "all.q"

        chosen = []
        for target in targets:
            fitting = [
                each for each in instances if target.queue in (None, each.queue) and target.node in (None, each.host)
            ]
            if not fitting:
                raise errors.InputError(
                    f"There is no queue instance {target.queue or '*'}@{target.node or '*'} to run a test job in. "
                    "Check the queue's hostlist."
                )
            best = min(fitting, key=drawbacks)
            used_on[best.host] += 1
            chosen.append(operator.Target(queue=best.queue, node=best.host))
        return chosen

    def would_displace(self, target: operator.Target) -> bool:
        """A job suspends those of the queues that are subordinate to its own. Only an admin host can see which."""
        on_host = self._listing("-f", *clients.NO_JOBS, "-q", f"*@{target.node}").instances
        own = next((each for each in on_host if each.queue == target.queue), None)
        neighbours = [each for each in on_host if each is not own]
        if own is None or not any(each.used for each in neighbours):
            return False
        try:
            lists = queue_settings.instances_where(
                self._client, [_name(own)], "subordinate_list", lambda value: value != "NONE", self.order.call_s
            )
        except errors.CommandFailed as error:
            if error.kind != "permission":
                raise
            return True
        return _suspends_others(lists.get(_name(own), ""), own, neighbours)

    def submit(self, target: operator.Target) -> str:
        """With -sync, qsub tells the exit status even where there is no accounting."""
        place = f"{target.queue}@{target.node}"
        call = self.call(
            *("qsub", "-sync", "y", "-N", self.order.name, "-r", "n", "-now", "n", "-w", "n", "-m", "n"),
            *("-b", "n", "-C", "", "-S", "/bin/sh", "-wd", "/", "-j", "y", "-o", "/dev/null"),
            # The host is named twice, because a -q in sge_request adds to this one.
            *("-hard", "-q", place, "-l", f"h_rt={operator.TIME_LIMIT_S},hostname={target.node}"),
            *(("-A", self.order.account) if self.order.account else ()),
            *(("-l", f"{marks.HOLD_COMPLEX}={self.order.hold}") if self.order.hold else ()),
            *(("-l", f"{marks.WINDOW_COMPLEX}=*") if self._window else ()),
            *(("-ar", self.order.reservation) if self.order.reservation and not self._window else ()),
            *(("-l", f"{self._gpus[str(target.node)]}={self.order.gpus}") if self.order.gpus else ()),
            *("-ac", f"{_CONTEXT}={self.order.name}"),
        )
        script = _SCRIPT.format(self.shell_line()).encode("utf-8", "replace")
        call = call._replace(stdin=script, limit_s=self.order.lifetime_s)
        self.cancel_if_killed(self.order.name)  # until its id is known
        self.source.start([call])
        job_id = self._listed_id(call) or self._told_id(call)
        self._waiters[job_id] = call
        self._places[job_id] = place
        return job_id

    def _rows(self) -> Dict[str, qstat.Row]:
        return {row.number: row for row in self._listing(*self._own("-u"), "-s", "a").rows or ()}

    def _new_job(self) -> Optional[str]:
        known = {*self._places, *self._not_ours}
        rows = {job_id: row for job_id, row in self._rows().items() if job_id not in known}
        named = [job_id for job_id, row in rows.items() if row.name == self.order.name]
        if named or not rows:
            return next(iter(named), None)
        newest = sorted(rows, key=int)[-_NEWEST_JOBS:]
        details = self.source.run(self.call("qstat", "-j", ",".join(newest))).text()
        for job_id, text in re.findall(r"(?ms)^job_number: +([0-9]+)(.*?)(?=^job_number:|\Z)", details):
            if f"{_CONTEXT}={self.order.name}" in text:
                return str(job_id)
            self._not_ours.add(job_id)
        return None

    def _listed_id(self, qsub: replies.Call) -> Optional[str]:
        """Into a pipe, qsub prints the id only when it ends. None means that it has ended."""
        deadline, pause_s = time.monotonic() + self.order.call_s, _FIRST_PAUSE_S
        while time.monotonic() < deadline:
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
            if not self.source.is_running(qsub):
                return None
            job_id = self._new_job()
            if job_id:
                return job_id
        raise errors.SchedulerError("timeout", f"`qsub` had not submitted it after {self.order.call_s:g} s.")

    def _told_id(self, qsub: replies.Call) -> str:
        reply = self.source.run(qsub)
        output = reply.text()
        submitted = _SUBMITTED.search(output)
        if not submitted:
            raise operator.refusal(self._client, reply, output)
        self._ended[submitted.group(1)] = _ending(f"{output}\n{reply.stderr}")
        return submitted.group(1)

    def _unlisted(self, job_id: str) -> operator.TestJobStatus:
        if job_id not in self._ended:
            if self.source.is_running(self._waiters[job_id]):
                missing_s = time.monotonic() - self._missed_at.setdefault(job_id, time.monotonic())
                return operator.TestJobStatus("running" if missing_s < _REPORT_S else "gone")
            self._ended[job_id] = operator.TestJobStatus(
                "gone"
            )  # if reading fails, `run` must not submit the job again
            reply = self.source.run(self._waiters[job_id])
            self._ended[job_id] = _ending(f"{reply.text()}\n{reply.stderr}")
        return self._ended[job_id]

    def _listed(self, row: qstat.Row) -> operator.TestJobStatus:
        if "E" in row.letters:
            details = self.source.run(self.call("qstat", "-j", row.number)).text()
            reasons = re.findall(r"(?m)^error reason\s+[0-9]*:\s*(.*)", details)
            return operator.TestJobStatus(
                "failed", reason=operator.joined_lines("\n".join(reasons)) or row.letters, listed=True
            )
        if row.section == "pending":
            return operator.TestJobStatus("waiting")
        return operator.TestJobStatus("running", reason=f"state {row.letters}")

    def _instances(self, ids: Sequence[str]) -> List[qstat.QueueInstance]:
        places = ",".join(sorted({self._places[job_id] for job_id in ids}))
        return self._listing("-f", "-explain", "E", *clients.NO_JOBS, "-q", places).instances

    def statuses(self, ids: Sequence[str]) -> Dict[str, operator.TestJobStatus]:
        rows = self._rows()
        found = {job_id: self._listed(rows[job_id]) if job_id in rows else self._unlisted(job_id) for job_id in ids}
        # After a failed prolog the job just waits again. Only the queue instance tells what happened.
        doubtful = [job_id for job_id in ids if found[job_id].phase != "running"]
        for instance in self._instances(doubtful) if doubtful else ():
            for message in instance.messages:
                blamed = re.search(r"job ([0-9]+)'s failure", message)
                if blamed and blamed.group(1) in found:
                    found[blamed.group(1)] = operator.TestJobStatus(
                        "failed",
                        reason=operator.joined_lines(message),
                        listed=blamed.group(1) in rows,
                        advice=f"The test job put {_name(instance)} in the error state. Look for the cause, such as "
                        f"a failing prolog, in the messages file of the execd on {instance.host}. "
                        f"Fix it, then run `qmod -cq {_name(instance)}`.",
                    )
        return found

    def explained(self, job_id: str, last: operator.TestJobStatus) -> operator.TestJobStatus:
        """Unlike `qstat -j`, qalter explains without schedd_job_info too."""
        place = self._places[job_id]
        reply = self.source.run(self.call("qalter", "-w", "p", job_id))
        lines = [
            re.sub(rf"^Job {job_id} (\(-l \S+\) )?", "", line)
            for line in f"{reply.text()}\n{reply.stderr}".splitlines()
            if not _OF_OTHER_PLACES.search(line) and set(re.findall(r'queue instance "(.*?)"', line)) <= {place}
        ]
        reason = operator.joined_lines("\n".join(lines))
        return last._replace(reason=reason or None, for_room=bool(_FULL.search(reason)) and not _BARRED.search(reason))

    def cancel(self, ids: Sequence[str], unconfirmed: bool) -> None:
        """qdel fails for a job that has just ended, so only a known fault counts."""
        if unconfirmed:  # a qsub that is still at work could submit its job after the qdel
            self.source.close(finished=False)
            self._ended.update(
                {job_id: operator.TestJobStatus("gone") for job_id in self._waiters if job_id not in self._ended}
            )
        reply = self.source.run(self.call("qdel", *ids, *([self.order.name] if unconfirmed else [])))
        reply.text()
        error = self._client.failure(reply)
        if reply.exit_code and error.explained:
            raise error


ACTIONS = {"gridengine": actions.Actions(GridEngineOperator, drainer.GridEngineDrainer, downtime.GridEngineDowntime)}
