# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Test jobs on HTCondor."""

import math
import re
from typing import Dict, List, Optional, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import actions, operator
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import (
    clients,
    downtime,
    drainer,
    reader as htcondor_reader,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor.mapping import jobs
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources

_KEPT_S = 120  # a finished job stays in the queue that long, so that its status can be read without a history
_ARGUMENTS = "\"-c 'exec /bin/sh -c \"\"`printf %b ''{}''`\"\"'\""
_GONE = re.compile(r"not found|Couldn't find|already marked")


def _status(job: records.Job) -> operator.TestJobStatus:
    seen = operator.TestJobStatus("running", queue=job.queues[0], node=next(iter(job.nodes), None))
    if job.state == "held":
        return seen._replace(phase="failed", reason=operator.joined_lines(job.reason or ""), listed=True)
    if job.state in records.PENDING_STATES:
        return seen._replace(phase="waiting", reason=job.details.text("lastrejmatchreason"))
    if job.state != "completed":
        return seen._replace(reason=job.native_state)
    phase = "success" if job.outcome == "success" else "failed"
    return seen._replace(phase=phase, exit_status=job.exit_status, listed=True)


class HtcondorOperator(operator.Operator):
    cancel_command = "condor_rm"

    def __init__(self, source: sources.Source, order: operator.Order) -> None:
        super().__init__(source, order)
        self._reader = htcondor_reader.HtcondorReader(source)
        self._schedds: Set[str] = set()

    def certain_refusal(self) -> Optional[str]:
        return "HTCondor refuses the jobs of root." if self.source.user() == "root" else None

    def placed(self, targets: Sequence[operator.Target]) -> List[operator.Target]:
        pool = self._reader.pool
        usual = pool.own_schedd() or next((each.name for each in pool.schedds() if not each.error), None)
        if usual is None:
            raise errors.SchedulerError("unreachable", "No schedd answers, so no job can be submitted.")
        return [target._replace(queue=target.queue or usual) for target in targets]

    def _description(self, target: operator.Target) -> str:
        """The command is spelled in octal, so that nothing in it is taken for a macro or a quote."""
        spelled = "".join(f"\\0{byte:03o}" for byte in self.order.command.encode("utf-8", "replace"))
        account = self.order.account
        if account and not re.fullmatch(r"[\w.-]+", account):
            raise errors.InputError(f"{errors.excerpt(account)} can't be the name of an accounting group. Correct it.")
        lines = {
            "executable": "/bin/sh",
            "arguments": _ARGUMENTS.format(spelled),
            "transfer_executable": "false",
            "initialdir": "/",
            "batch_name": self.order.name,
            "notification": "never",
            # A slot that is not claimed has no job to preempt.
            "requirements": 'TARGET.State != "Claimed"'
            + (f' && TARGET.Machine == "{target.node}"' if target.node else ""),
            "request_gpus": self.order.gpus or None,
            "accounting_group": account,
            "leave_in_queue": f"JobStatus == 4 && time() - EnteredCurrentStatus < {_KEPT_S}",
            "periodic_remove": f"time() - QDate > {math.ceil(self.order.lifetime_s) + operator.TIME_LIMIT_S}",
        }
        return "".join(f"{name} = {value}\n" for name, value in lines.items() if value) + "queue\n"

    def submit(self, target: operator.Target) -> str:
        schedd = str(target.queue)
        self._schedds.add(schedd)
        call = self.call("condor_submit", "-terse", "-name", schedd, "-")._replace(
            stdin=self._description(target).encode()
        )
        submission = operator.Submission(self._reader.client, call, r"[0-9]+\.0 - [0-9]+\.0")
        submission.ending()
        return f"{submission.job_id.partition(' ')[0]}.{schedd}"

    def cancel_if_killed(self, job: str) -> None:
        """condor_rm takes the jobs of only one schedd. On any other, a job removes itself when its time is up."""
        number, _task, schedd = job.split(".", 2)
        if schedd == self._reader.pool.own_schedd():
            super().cancel_if_killed(number)

    def _by_schedd(self, ids: Sequence[str]) -> Dict[str, List[str]]:
        numbers: Dict[str, List[str]] = {}
        for number, _task, schedd in (job.split(".", 2) for job in ids):
            numbers.setdefault(schedd, []).append(number)
        return numbers

    def statuses(self, ids: Sequence[str]) -> Dict[str, operator.TestJobStatus]:
        found, now = {}, self.source.now
        for schedd, numbers in self._by_schedd(ids).items():
            call = clients.listing(
                "condor_q", ("condor_q", "-name", schedd, *numbers), jobs.FOR_DETAIL, self.order.call_s
            )
            listed = (jobs.with_detail(jobs.job_of(ad, schedd, now), now) for ad in self._reader.client.ads(call))
            found.update({job.id: _status(job) for job in listed})
        return {job: found.get(job, operator.TestJobStatus("gone")) for job in ids}

    def cancel(self, ids: Sequence[str], unconfirmed: bool) -> None:
        by_name = {schedd: ["-constraint", f'JobBatchName == "{self.order.name}"'] for schedd in self._schedds}
        for schedd, which in [*self._by_schedd(ids).items(), *(by_name.items() if unconfirmed else ())]:
            reply = self.source.run(self.call("condor_rm", "-name", schedd, *which))
            if not _GONE.search(reply.text() + reply.stderr):
                self._reader.client.check(reply)


ACTIONS = {"htcondor": actions.Actions(HtcondorOperator, drainer.HtcondorDrainer, downtime.HtcondorDowntime)}
