# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Test jobs on Torque and OpenPBS."""

import re
from typing import Dict, Iterable, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import actions, operator
from ansible_collections.hpc.scheduler.plugins.module_utils._model import job_ids, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import clients, downtime, drainer
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import listing, stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import (
    job_codes,
    outcomes,
    reasons,
    server,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_JOB_ID = r"[0-9]+(?:\.\S+)?"
_NOT_LISTED = re.compile(r"Unknown Job Id|Job has finished|nonexistent job id|invalid (?:state for|for state of) job")
_BEYOND_SIGNALS = 256
_LOWEST_OWN_STATUS = -31


def _job_status(codes: job_codes.JobCodes, fields: Mapping[str, str]) -> operator.TestJobStatus:
    state, comment = codes.states.get(fields["job_state"], "unknown"), fields.get("comment", "").strip()
    status = values.integer(fields.get("Exit_status") or fields.get("exit_status"))
    node = fields.get("exec_host", "").partition("/")[0] or None
    seen = operator.TestJobStatus(
        phase="running", queue=fields.get("queue"), node=node, reason=operator.joined_lines(comment) or None
    )
    if state in records.PENDING_STATES:
        wait = reasons.wait_of(state, fields.get("Hold_Types", "n"), False, comment, fields.get("substate", ""))
        # A job that its node has refused waits again, and would be tried on the next node.
        if status in codes.refusals or values.integer(fields.get("run_count") or fields.get("start_count")):
            return seen._replace(phase="failed", listed=True, reason=seen.reason or "its node refused to start it")
        if state == "queued" and not comment:
            seen = seen._replace(reason="no scheduler has commented on it, so none may be running or serving its queue")
        for_room = not (wait.limited or wait.problem or wait.may_fit)
        return seen._replace(phase="waiting", for_room=for_room if comment or state != "queued" else None)
    queued_at, started_at = (
        values.epoch(fields.get("qtime")),
        values.epoch(fields.get("stime") or fields.get("start_time")),
    )
    if queued_at and started_at:
        seen = seen._replace(wait_s=max(0, started_at - queued_at))
    if state == "transit":
        return seen._replace(phase="waiting", for_room=False)
    if state == "running" and fields.get("substate") == outcomes.SENT and not started_at:
        return seen._replace(
            phase="waiting",
            for_room=False,
            reason=f"it was sent to {node}, whose pbs_mom never took it",
            advice=f"Look at pbs_mom on {node}, which may hang, and restart it. "
            "If the job is still listed, a manager can remove it with `qdel -W force`.",
        )
    if state != "completed":
        return seen
    if status == 0:
        return seen._replace(phase="success", reason=None, exit_status=0)
    if status is None:
        return seen._replace(phase="gone" if node else "failed")
    if 0 < status < _BEYOND_SIGNALS:
        return seen._replace(phase="failed", exit_status=status)
    return seen._replace(phase="failed", reason=operator.joined_lines(f"{comment}\nexit status {status}"))


class _PbsOperator(operator.Operator):
    cancel_command = "qdel"
    codes: job_codes.JobCodes
    nowhere = "/dev/null"

    def __init__(self, source: sources.Source, order: operator.Order) -> None:
        super().__init__(source, order)
        self._client = clients.Client(source)

    def _qsub(self, target: operator.Target, *options: str) -> replies.Call:
        """qsub reads directives only up to the script's first command."""
        call = self.call(
            *("qsub", "-N", self.order.name, "-r", "n", "-m", "n", "-l", f"walltime={operator.TIME_LIMIT_S}"),
            *("-o", self.nowhere, "-e", self.nowhere, *options),
            *(("-q", target.queue) if target.queue else ()),
            *(("-A", self.order.account) if self.order.account else ()),
        )
        return call._replace(stdin=f"#!/bin/sh\nexec {self.shell_line()}\n".encode("utf-8", "replace"))

    def _submitted(self, call: replies.Call) -> str:
        submission = operator.Submission(self._client, call, _JOB_ID)
        submission.ending()
        return submission.job_id

    def _about_jobs(self, *argv: str) -> replies.Reply:
        """These commands fail if one of several jobs has ended, and still serve the others."""

        def check(reply: replies.Reply) -> None:
            complaints = [line for line in reply.stderr.splitlines() if line.strip()]
            if not (complaints and all(map(_NOT_LISTED.search, complaints))):
                self._client.check(reply)

        return self.source.run(self.call(*argv)).checked(check)

    def _job_statuses(
        self, ids: Sequence[str], listed: Iterable[Tuple[str, Mapping[str, str]]]
    ) -> Dict[str, operator.TestJobStatus]:
        """qsub and qstat may spell the server's name differently."""
        found = {job_ids.key_of(job_id).number: _job_status(self.codes, fields) for job_id, fields in listed}
        return {job_id: found.get(job_ids.key_of(job_id).number, operator.TestJobStatus("gone")) for job_id in ids}

    def cancel(self, ids: Sequence[str], unconfirmed: bool) -> None:
        if ids:
            self._about_jobs("qdel", *ids).text()
        if unconfirmed:
            named = self._client.ask(self.call("qselect", "-N", self.order.name)).text().split()
            others = [job_id for job_id in named if re.fullmatch(_JOB_ID, job_id) and job_id not in ids]
            self.cancel(others, unconfirmed=False)


class TorqueOperator(_PbsOperator):
    codes = job_codes.TORQUE_CODES

    def certain_refusal(self) -> Optional[str]:
        """qsub refuses by itself, whatever `acl_roots` says."""
        return "Torque refuses the jobs of root." if self.source.user() == "root" else None

    def submit(self, target: operator.Target) -> str:
        where = f"nodes={target.node or 1}" + (f":gpus={self.order.gpus}" if self.order.gpus else "")
        return self._submitted(
            self._qsub(target, "-d", "/", *(("-l", where) if target.node or self.order.gpus else ()))
        )

    def statuses(self, ids: Sequence[str]) -> Dict[str, operator.TestJobStatus]:
        found = self._job_statuses(ids, listing.xml_jobs(self._about_jobs("qstat", "-x", *ids), detail=False))
        advice = "Have the server keep finished jobs, with `qmgr -c 'set server keep_completed = 300'`."
        return {
            job_id: seen._replace(advice=advice) if seen.phase == "gone" else seen for job_id, seen in found.items()
        }


def _blocked_ending(code: int, said: str) -> operator.TestJobStatus:
    """qsub's own troubles have exit codes too, but they come with a message. A negative status wraps around."""
    status = operator.TestJobStatus("failed" if code else "success", reason=said or None)
    if code and said:
        return status
    if code - _BEYOND_SIGNALS >= _LOWEST_OWN_STATUS:
        return status._replace(
            exit_status=code,
            reason=f"that may be OpenPBS's own status {code - _BEYOND_SIGNALS}, such as for a failed start",
            advice="Read the mom's log for this job, and check the user's account and home folder on the node.",
        )
    return status._replace(exit_status=code)


class OpenPbsOperator(_PbsOperator):
    codes = job_codes.OPENPBS_CODES
    # Without a host, the mom sends the output to the submit host with scp, and tries for minutes where that can't work.
    nowhere = "localhost:/dev/null"

    def __init__(self, source: sources.Source, order: operator.Order) -> None:
        super().__init__(source, order)
        self._has_history = False
        self._blocking: Dict[str, operator.Submission] = {}

    def certain_refusal(self) -> Optional[str]:
        if self.source.user() != "root" or "acl_roots" in self._client.ask(self.call("qstat", "-Bf")).text():
            return None
        return "The server refuses the jobs of root."

    def placed(self, targets: Sequence[operator.Target]) -> List[operator.Target]:
        servers = stanzas.stanzas(self._client.ask(self.call("qstat", "-Bf", "-w")), stanzas.SERVER)
        self._has_history = any(server.is_set(fields, "job_history_enable") for _name, fields in servers)
        queue = (self.order.reservation or "").partition(".")[0]  # a reservation is a queue
        return list(dict.fromkeys(target._replace(queue=queue or target.queue) for target in targets))

    def submit(self, target: operator.Target) -> str:
        """Without job history, only a blocking qsub learns the exit status."""
        needs = f":{'vnode' if target.is_part else 'host'}={target.node}" if target.node else ""
        needs += f":ngpus={self.order.gpus}" if self.order.gpus else ""
        options = ("-l", "preempt_targets=NONE", *(("-l", f"select=1:ncpus=1{needs}") if needs else ()))
        if self._has_history:
            return self._submitted(self._qsub(target, *options))
        call = self._qsub(target, "-W", "block=true", *options)._replace(limit_s=self.order.lifetime_s)
        submission = operator.Submission(self._client, call, _JOB_ID)
        self._blocking[submission.job_id] = submission
        return submission.job_id

    def statuses(self, ids: Sequence[str]) -> Dict[str, operator.TestJobStatus]:
        reply = self._about_jobs("qstat", "-xf" if self._has_history else "-f", "-w", *ids)
        found = self._job_statuses(ids, listing.text_jobs(reply, detail=False))
        for job_id in ids:
            if found[job_id].phase == "gone" and job_id in self._blocking:
                found[job_id] = _blocked_ending(*self._blocking.pop(job_id).ending())
        return found


ACTIONS = {
    "torque": actions.Actions(TorqueOperator, drainer.PbsDrainer, downtime.TorqueDowntime),
    "openpbs": actions.Actions(OpenPbsOperator, drainer.PbsDrainer, downtime.OpenPbsDowntime),
}
