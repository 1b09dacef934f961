"""Test jobs on Grid Engine. Each is tied to one queue instance, since a failing prolog takes out all that it tries."""

import collections
import re
from typing import Counter, Dict, List, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.operator import (
    TIME_LIMIT_S,
    Operator,
    Order,
    Sighting,
    Submission,
    Target,
    one_line,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.client import NO_JOBS, Client
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats.qstat import (
    Listing,
    QueueInstance,
    Row,
    read_listing,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.source import Source

# With 99 Grid Engine would run the job again, and with 100 keep it in an error state.
_SCRIPT = "#!/bin/sh\n{}\nstatus=$?\ncase $status in 99|100) exit 1;; esac\nexit $status\n"
_OF_OTHER_PLACES = re.compile(r"hard queue list|offers only \w+:hostname=|^verification: no suitable")
_FULL = re.compile(r"is full|overloaded|offers only [hq]c:")
_BARRED = re.compile(r"limit|globally|permission|no access|disabled|not available|calendar|reservation")


def _name(instance: QueueInstance) -> str:
    return f"{instance.queue}@{instance.host}"


class GridEngineOperator(Operator):
    def __init__(self, source: Source, order: Order) -> None:
        super().__init__(source, order)
        self._client = Client(source)
        self._submissions: Dict[str, Submission] = {}
        self._places: Dict[str, str] = {}
        self._ended: Dict[str, Sighting] = {}

    def _listing(self, *arguments: str) -> Listing:
        return read_listing(self._client.ask(self.call(*self._client.qstat("qstat", *arguments).argv)))

    def _own(self, option: str) -> Sequence[str]:
        user = self.source.user()
        return (option, user) if user else ()

    def placed(self, targets: Sequence[Target]) -> List[Target]:
        instances = self._listing("-f", *NO_JOBS).instances
        # qselect fails if nothing suits. The job then waits, and the scheduler says why.
        suited = self.source.run(self.call("qselect", *self._own("-U"), "-l", f"h_rt={TIME_LIMIT_S}")).text().split()
        allowed = set(suited)
        used_on: Counter[str] = collections.Counter()
        for each in instances:
            used_on[each.host] += each.used

        def drawbacks(each: QueueInstance) -> Tuple[object, ...]:
            unfit = _name(each) not in allowed or "B" not in (each.type or "B") or not each.total
            out = bool(set(each.letters) - {"a"})
            return unfit, out, bool(each.letters) or each.used >= each.total, used_on[each.host], each.queue != "all.q"

        chosen = []
        for target in targets:
            fitting = [
                each for each in instances if target.queue in (None, each.queue) and target.node in (None, each.host)
            ]
            if not fitting:
                raise InputError(
                    f"There is no queue instance {target.queue or '*'}@{target.node or '*'} to run a test job in. "
                    "Check the queue's hostlist."
                )
            best = min(fitting, key=drawbacks)
            used_on[best.host] += 1
            chosen.append(Target(queue=best.queue, node=best.host))
        return chosen

    def submit(self, target: Target) -> str:
        """With -sync, qsub tells the exit status even where there is no accounting."""
        place = f"{target.queue}@{target.node}"
        call = self.call(
            *("qsub", "-terse", "-sync", "y", "-N", self.order.name, "-r", "n", "-now", "n", "-w", "n", "-m", "n"),
            *("-b", "n", "-C", "", "-S", "/bin/sh", "-wd", "/", "-j", "y", "-o", "/dev/null"),
            # The host is named twice, because a -q in sge_request adds to this one.
            *("-hard", "-q", place, "-l", f"h_rt={TIME_LIMIT_S},hostname={target.node}"),
            *(("-A", self.order.account) if self.order.account else ()),
        )
        script = _SCRIPT.format(self.shell_line()).encode("utf-8", "replace")
        submission = Submission(self._client, call._replace(stdin=script, limit_s=self.order.lifetime_s), "[0-9]+")
        self._submissions[submission.job_id] = submission
        self._places[submission.job_id] = place
        return submission.job_id

    def _ending(self, job_id: str) -> Sighting:
        if job_id not in self._ended:
            self._ended[job_id] = Sighting("gone")  # it stays so if qsub does not end
            code, said = self._submissions[job_id].ending()
            exited = re.search(r"exited with exit code ([0-9]+)", said)
            if exited and not code and exited.group(1) == "0":
                self._ended[job_id] = Sighting("success", exit_status=0)
            elif exited or re.search(r"signal|Unable to run job|aborted", said):
                status = int(exited.group(1)) if exited else None
                self._ended[job_id] = Sighting("failed", reason=said, exit_status=status or None)
            else:
                self._ended[job_id] = Sighting("gone", reason=said or None)
        return self._ended[job_id]

    def _listed(self, row: Row) -> Sighting:
        if "E" in row.letters:
            details = self.source.run(self.call("qstat", "-j", row.number)).text()
            reasons = re.findall(r"(?m)^error reason\s+[0-9]*:\s*(.*)", details)
            return Sighting("failed", reason=one_line("\n".join(reasons)) or row.letters, listed=True)
        if row.section == "pending":
            return Sighting("waiting")
        return Sighting("running", reason=f"state {row.letters}")

    def _instances(self, ids: Sequence[str]) -> List[QueueInstance]:
        places = ",".join(sorted({self._places[job_id] for job_id in ids}))
        return self._listing("-f", "-explain", "E", *NO_JOBS, "-q", places).instances

    def look(self, ids: Sequence[str]) -> Dict[str, Sighting]:
        rows = {row.number: row for row in self._listing(*self._own("-u"), "-s", "a").rows or ()}
        found = {job_id: self._listed(rows[job_id]) if job_id in rows else self._ending(job_id) for job_id in ids}
        # After a failed prolog the job just waits again. Only the queue instance tells what happened.
        doubtful = [job_id for job_id in ids if found[job_id].phase != "running"]
        for instance in self._instances(doubtful) if doubtful else ():
            for message in instance.messages:
                blamed = re.search(r"job ([0-9]+)'s failure", message)
                if blamed and blamed.group(1) in found:
                    found[blamed.group(1)] = Sighting(
                        "failed",
                        reason=one_line(message),
                        listed=blamed.group(1) in rows,
                        advice=f"The test job put {_name(instance)} in the error state. Look for the cause, such as "
                        f"a failing prolog, in the messages file of the execd on {instance.host}. "
                        f"Fix it, then run `qmod -cq {_name(instance)}`.",
                    )
        return found

    def explained(self, job_id: str, last: Sighting) -> Sighting:
        """Unlike `qstat -j`, qalter explains without schedd_job_info too."""
        place = self._places[job_id]
        reply = self.source.run(self.call("qalter", "-w", "p", job_id))
        lines = [
            re.sub(rf"^Job {job_id} (\(-l \S+\) )?", "", line)
            for line in f"{reply.text()}\n{reply.stderr}".splitlines()
            if not _OF_OTHER_PLACES.search(line) and set(re.findall(r'queue instance "(.*?)"', line)) <= {place}
        ]
        reason = one_line("\n".join(lines))
        return last._replace(reason=reason or None, for_room=bool(_FULL.search(reason)) and not _BARRED.search(reason))

    def cancel(self, ids: Sequence[str], unconfirmed: bool) -> None:
        """qdel fails for a job that has just ended, so only a known fault counts."""
        reply = self.source.run(self.call("qdel", *ids, *([self.order.name] if unconfirmed else [])))
        reply.text()
        error = self._client.failure(reply)
        if reply.exit_code and error.explained:
            raise error

    def resume_command(self, node: str) -> str:
        return f"qmod -cq '*@{node}'"
