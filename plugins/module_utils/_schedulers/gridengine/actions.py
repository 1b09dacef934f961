# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Test jobs, drains and resumes on Grid Engine."""

import collections
import re
import tempfile
import time
from typing import Counter, Dict, List, NamedTuple, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import commands, operator
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import clients
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import marks, qstat
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

# With 99 Grid Engine would run the job again, and with 100 keep it in an error state.
_SCRIPT = "#!/bin/sh\n{}\nstatus=$?\ncase $status in 99|100) exit 1;; esac\nexit $status\n"
_FIRST_PAUSE_S = 0.1
_LONGEST_PAUSE_S = 2
_REPORT_S = 8  # how long qsub gets to report on a job that has left the queue
_SUBMITTED = re.compile(r"Your job ([0-9]+) .* has been submitted")
_OF_OTHER_PLACES = re.compile(r"hard queue list|offers only \w+:hostname=|^verification: no suitable")
_FULL = re.compile(r"is full|overloaded|offers only [hq]c:")
_BARRED = re.compile(r"limit|globally|permission|no access|disabled|not available|calendar|reservation")

_CHANGE_FAULTS = (
    commands.Fault(
        r"must be manager|no permission to modify",
        "permission",
        "Only a manager may drain and resume, because the reason is kept in the host's settings. Use `become: true`.",
    ),
)


def _name(instance: qstat.QueueInstance) -> str:
    return f"{instance.queue}@{instance.host}"


def _ending(output: str) -> operator.Sighting:
    """qsub exits with 0 for a deleted job too, so only its words count. With -terse it would not tell of success."""
    said = operator.joined_lines(_SUBMITTED.sub("", output))
    exited = re.search(r"exited with exit code ([0-9]+)", said)
    if exited and exited.group(1) == "0":
        return operator.Sighting("success", exit_status=0)
    if exited or re.search(r"because of signal|Unable to run job", said):
        return operator.Sighting("failed", reason=said, exit_status=int(exited.group(1)) if exited else None)
    return operator.Sighting("gone", reason=said or None)


class GridEngineOperator(operator.Operator):
    def __init__(self, source: sources.Source, order: operator.Order) -> None:
        super().__init__(source, order)
        self._client = clients.Client(source)
        self._waiters: Dict[str, replies.Call] = {}
        self._missed_at: Dict[str, float] = {}
        self._places: Dict[str, str] = {}
        self._ended: Dict[str, operator.Sighting] = {}

    def _listing(self, *arguments: str) -> qstat.Listing:
        return qstat.read_listing(self._client.ask(self.call(*self._client.qstat("qstat", *arguments).argv)))

    def _own(self, option: str) -> Sequence[str]:
        user = self.source.user()
        return (option, user) if user else ()

    def placed(self, targets: Sequence[operator.Target]) -> List[operator.Target]:
        instances = self._listing("-f", *clients.NO_JOBS).instances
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
            return unfit, out, bool(each.letters) or each.used >= each.total, used_on[each.host], each.queue != "all.q"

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

    def submit(self, target: operator.Target) -> str:
        """With -sync, qsub tells the exit status even where there is no accounting."""
        place = f"{target.queue}@{target.node}"
        call = self.call(
            *("qsub", "-sync", "y", "-N", self.order.name, "-r", "n", "-now", "n", "-w", "n", "-m", "n"),
            *("-b", "n", "-C", "", "-S", "/bin/sh", "-wd", "/", "-j", "y", "-o", "/dev/null"),
            # The host is named twice, because a -q in sge_request adds to this one.
            *("-hard", "-q", place, "-l", f"h_rt={operator.TIME_LIMIT_S},hostname={target.node}"),
            *(("-A", self.order.account) if self.order.account else ()),
        )
        script = _SCRIPT.format(self.shell_line()).encode("utf-8", "replace")
        call = call._replace(stdin=script, limit_s=self.order.lifetime_s)
        self.source.start([call])
        job_id = self._listed_id(call) or self._told_id(call)
        self._waiters[job_id] = call
        self._places[job_id] = place
        return job_id

    def _rows(self) -> Dict[str, qstat.Row]:
        return {row.number: row for row in self._listing(*self._own("-u"), "-s", "a").rows or ()}

    def _listed_id(self, qsub: replies.Call) -> Optional[str]:
        """Into a pipe, qsub prints the id only when it ends. None means that it has ended."""
        deadline, pause_s = time.monotonic() + self.order.call_s, _FIRST_PAUSE_S
        while time.monotonic() < deadline:
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
            if not self.source.is_running(qsub):
                return None
            for job_id, row in self._rows().items():
                if row.name == self.order.name and job_id not in self._places:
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

    def _unlisted(self, job_id: str) -> operator.Sighting:
        if job_id not in self._ended:
            if self.source.is_running(self._waiters[job_id]):
                missing_s = time.monotonic() - self._missed_at.setdefault(job_id, time.monotonic())
                return operator.Sighting("running" if missing_s < _REPORT_S else "gone")
            self._ended[job_id] = operator.Sighting("gone")  # if reading fails, `run` must not submit the job again
            reply = self.source.run(self._waiters[job_id])
            self._ended[job_id] = _ending(f"{reply.text()}\n{reply.stderr}")
        return self._ended[job_id]

    def _listed(self, row: qstat.Row) -> operator.Sighting:
        if "E" in row.letters:
            details = self.source.run(self.call("qstat", "-j", row.number)).text()
            reasons = re.findall(r"(?m)^error reason\s+[0-9]*:\s*(.*)", details)
            return operator.Sighting(
                "failed", reason=operator.joined_lines("\n".join(reasons)) or row.letters, listed=True
            )
        if row.section == "pending":
            return operator.Sighting("waiting")
        return operator.Sighting("running", reason=f"state {row.letters}")

    def _instances(self, ids: Sequence[str]) -> List[qstat.QueueInstance]:
        places = ",".join(sorted({self._places[job_id] for job_id in ids}))
        return self._listing("-f", "-explain", "E", *clients.NO_JOBS, "-q", places).instances

    def look(self, ids: Sequence[str]) -> Dict[str, operator.Sighting]:
        rows = self._rows()
        found = {job_id: self._listed(rows[job_id]) if job_id in rows else self._unlisted(job_id) for job_id in ids}
        # After a failed prolog the job just waits again. Only the queue instance tells what happened.
        doubtful = [job_id for job_id in ids if found[job_id].phase != "running"]
        for instance in self._instances(doubtful) if doubtful else ():
            for message in instance.messages:
                blamed = re.search(r"job ([0-9]+)'s failure", message)
                if blamed and blamed.group(1) in found:
                    found[blamed.group(1)] = operator.Sighting(
                        "failed",
                        reason=operator.joined_lines(message),
                        listed=blamed.group(1) in rows,
                        advice=f"The test job put {_name(instance)} in the error state. Look for the cause, such as "
                        f"a failing prolog, in the messages file of the execd on {instance.host}. "
                        f"Fix it, then run `qmod -cq {_name(instance)}`.",
                    )
        return found

    def explained(self, job_id: str, last: operator.Sighting) -> operator.Sighting:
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
                {job_id: operator.Sighting("gone") for job_id in self._waiters if job_id not in self._ended}
            )
        reply = self.source.run(self.call("qdel", *ids, *([self.order.name] if unconfirmed else [])))
        reply.text()
        error = self._client.failure(reply)
        if reply.exit_code and error.explained:
            raise error


class _Queues(NamedTuple):
    """The queue instances of one host, by their queue's name."""

    enabled: List[str]
    disabled: List[str]
    mark: Optional[marks.Mark]

    def marked(self) -> List[str]:
        """Those that are disabled on account of the mark."""
        return [queue for queue in self.disabled if self.mark and queue in self.mark.queues]


def _queues(node: records.Node) -> _Queues:
    states = node.native["instance_states"]
    return _Queues(
        enabled=[queue for queue, letters in states.items() if not {"d", "o"}.intersection(letters)],
        disabled=[queue for queue, letters in states.items() if "d" in letters],
        mark=marks.read_mark((node.native["complex_values"] or {}).get(marks.COMPLEX)),
    )


class GridEngineDrainer(operator.Drainer):
    """The mark is written first and removed last, so that a task that is cut short leaves no drain without an owner."""

    def standing(self, name: str, nodes: Sequence[records.Node]) -> operator.Standing:
        node = nodes[0]
        enabled, disabled, mark = _queues(node)
        if disabled and node.native["complex_values"] is None and node.state != "down":
            raise errors.SchedulerError(
                "permission",
                f"Who disabled the queues of {name} can't be known, because `qconf -se` does not show the host. "
                "Run this on an admin host, and check that the name resolves there.",
            )
        holder = mark.reason if mark and mark.is_in_force(disabled, enabled) else None
        return operator.Standing(
            name=name,
            state=node.state,
            reason=node.reason or holder or (None if node.queues else "it has no queue instance"),
            is_out=bool(holder) or not enabled or node.state in ("down", "drained", "draining"),
            is_drained=not enabled and bool(holder),
            is_resumable=bool(disabled or mark),
            own_reason=self.owner(mark.reason) if mark else None,
            nodes=nodes,
        )

    def _change(self, *argv: str) -> None:
        reply = self.source.run(replies.Call(argv[0], argv))
        said = reply.text()
        reply.stderr = reply.stderr.strip() or (said if reply.exit_code else "")  # qmod refuses on stdout
        error = commands.Commands(self.source, _CHANGE_FAULTS).failure(reply)
        if error.explained:
            raise error
        clients.Client(self.source).check(reply)

    def _define_complex(self) -> None:
        """Only a file of all complexes adds one. Later variants have more columns, which are copied from `arch`."""
        reply = clients.Client(self.source).ask(replies.Call("qconf", ("qconf", "-sc")))
        table = reply.text()
        rows = {row[0]: row for row in map(str.split, table.splitlines()) if row}
        if marks.COMPLEX in rows:
            return
        if "arch" not in rows:
            raise errors.ParseError(f"{reply.label} lacks the built-in complex arch. Run it by hand to see more.")
        row = [marks.COMPLEX, marks.COMPLEX, "RESTRING", "==", "NO", "NO", "NONE", "0", *rows["arch"][8:]]
        try:
            with tempfile.NamedTemporaryFile(prefix="complexes-") as file:
                file.write(f"{table}\n{' '.join(row)}\n".encode())
                file.flush()
                self._change("qconf", "-Mc", file.name)
        except OSError as error:
            raise errors.SchedulerError(
                "config", f"No file for `qconf -Mc` can be written: {error}. Set TMPDIR."
            ) from error

    def drain(self, machines: Sequence[operator.Standing]) -> None:
        hosts_by_mark: Dict[str, List[str]] = {}
        instances = []
        for machine in machines:
            queues = _queues(machine.nodes[0])
            mark = marks.Mark(self.reasons[0], [*queues.marked(), *queues.enabled])
            hosts_by_mark.setdefault(mark.text(), []).append(machine.name)
            instances += [f"{queue}@{machine.name}" for queue in queues.enabled]
        self._define_complex()
        for text, hosts in hosts_by_mark.items():
            for portion in operator.in_portions(hosts):
                self._change("qconf", "-mattr", "exechost", "complex_values", f"{marks.COMPLEX}={text}", *portion)
        for portion in operator.in_portions(instances):
            self._change("qmod", "-d", *portion)

    def resume(self, machines: Sequence[operator.Standing], force: bool) -> None:
        found = {machine.name: _queues(machine.nodes[0]) for machine in machines}
        instances = [
            f"{queue}@{host}" for host, each in found.items() for queue in (each.disabled if force else each.marked())
        ]
        for portion in operator.in_portions(instances):
            self._change("qmod", "-e", *portion)
        for portion in operator.in_portions([host for host, each in found.items() if each.mark]):
            self._change("qconf", "-dattr", "exechost", "complex_values", marks.COMPLEX, *portion)
