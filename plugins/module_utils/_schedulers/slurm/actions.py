# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Test jobs on Slurm."""

import math
import re
from typing import Dict, List, Mapping, Optional, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import (
    actions,
    asking,
    commands as commands_contract,
    operator,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import downtime, drainer
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import faults
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    fields,
    rows,
    scontrol,
    scontrol_nodes,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import jobs, nodes as node_mapping
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_MEMORY_MB = 256
_FIELDS = ("JobID", "State", "Partition", "NodeList", "exit_code", "SubmitTime", "StartTime", "Reason")
# A busy node that is asked for by name can give the last of these.
_FOR_ROOM = re.compile(r"Resources|Priority|Nodes required for job are|ReqNodeNotAvail, May be reserved")


def _job_status(row: Mapping[str, str]) -> operator.TestJobStatus:
    state, reason = row["State"], "" if row["Reason"] == "None" else row["Reason"]
    node = row["NodeList"] if re.match(r"\w", row["NodeList"]) else None
    seen = operator.TestJobStatus(phase="running", queue=row["Partition"], node=node, reason=reason or None)
    meant = jobs.meaning(state, row["Reason"], no_priority=False)
    if meant.problem == "launch_failed":
        return seen._replace(phase="failed", listed=True)
    if meant.state in records.PENDING_STATES:
        return seen._replace(phase="waiting", for_room=bool(_FOR_ROOM.match(reason)) if reason else None)
    submitted_at, started_at = values.epoch(row["SubmitTime"]), values.epoch(row["StartTime"])
    if node and submitted_at and started_at:
        seen = seen._replace(wait_s=max(0, started_at - submitted_at))
    if meant.state != "completed":
        return seen._replace(reason=f"{state} ({reason})" if reason else state)
    if state == "COMPLETED":
        return seen._replace(phase="success", reason=None, exit_status=0)
    return seen._replace(
        phase="failed",
        reason=f"{state} ({reason})" if reason else state,
        exit_status=fields.exit_status(row["exit_code"]) if reason == "NonZeroExitCode" else None,
    )


def _free_cpus(node: records.Node) -> int:
    return (node.cpus.total or 0) - (node.cpus.used or 0) if node.free_cpus is None else node.free_cpus


def _lacks_gpus(node: records.Node, count: int) -> bool:
    return bool(count) and (node.gpus.used is None or (node.gpus.total or 0) - node.gpus.used < count)


def _has_default_memory(settings: Mapping[str, object]) -> bool:
    return any(values.integer(str(settings.get(key))) for key in ("DefMemPerCPU", "DefMemPerNode"))


class SlurmOperator(operator.Operator):
    cancel_command = "scancel"
    takes_qos = True

    def __init__(self, source: sources.Source, order: operator.Order) -> None:
        super().__init__(source, order)
        self._commands = commands_contract.Commands(source, faults.FAULTS)
        self._waiting: Dict[str, operator.Target] = {}

    def _show(self, *words: str) -> Tuple[str, str]:
        reply = self._commands.ask(self.call("scontrol", "--all", "--local", *words))
        return reply.text(), reply.label

    @asking.asked_once
    def _config(self) -> records.Data:
        return scontrol.config(*self._show("show", "config"))

    @asking.asked_once
    def _partitions(self) -> List[rows.PartitionRow]:
        return scontrol.partitions(*self._show("--oneliner", "show", "partition"))

    def _partition(self, target: operator.Target) -> Mapping[str, str]:
        chosen = (
            each for each in self._partitions() if (each.name == target.queue if target.queue else each.is_default)
        )
        return next((each.settings for each in chosen), {})

    def _nodes(self, target: operator.Target) -> List[records.Node]:
        """The nodes on which the job could start, as they are now."""
        hostlist = target.node or fields.text(self._partition(target).get("Nodes"))
        if not hostlist:
            return []
        reply = self.source.run(self.call("scontrol", "--all", "--local", "show", "node", str(hostlist)))
        return list(map(node_mapping.node_of, scontrol_nodes.read_nodes(reply.text() or reply.stderr, reply.label)))

    @asking.asked_once
    def _own_cluster(self) -> Optional[str]:
        """Its name, if it is in a federation. A job that names no cluster may then run on any."""
        is_member = re.search(r"(?m)^Self: +([^:\s]+)", self._show("show", "federation")[0])
        return is_member.group(1) if is_member else None

    def _memory(self, target: operator.Target) -> Optional[str]:
        """Without a default, a job asks for all of a node's memory. With one, it asks as an ordinary job does."""
        config, partition = self._config(), self._partition(target)
        is_counted = "MEMORY" in f"{config.get('SelectTypeParameters')} {partition.get('SelectTypeParameters')}".upper()
        if not is_counted or _has_default_memory(config) or _has_default_memory(partition):
            return None
        sizes = [node.memory_bytes >> 20 for node in self._nodes(target) if node.memory_bytes]
        return f"{max(1, min([_MEMORY_MB, *(size // 4 for size in sizes)]))}M"

    def _sbatch(self, target: operator.Target, mode: str) -> replies.Call:
        chosen = {
            "partition": target.queue,
            "nodelist": target.node,
            "account": self.order.account,
            "reservation": f"{self.order.hold}_{target.node}" if self.order.hold else self.order.reservation,
            "qos": self.order.qos,
            "gres": f"gpu:{self.order.gpus}" if self.order.gpus else None,
            "mem": self._memory(target),
            "clusters": self._own_cluster(),
        }
        return self.call(
            "sbatch",
            mode,
            f"--job-name={self.order.name}",
            "--no-requeue",
            "--nodes=1",
            "--output=/dev/null",
            "--chdir=/",
            f"--time={operator.TIME_LIMIT_S // 60}",
            # Slurm removes a waiting job once its time limit no longer fits before the deadline.
            f"--deadline=now+{math.ceil(self.order.lifetime_s) + operator.TIME_LIMIT_S}",
            *(f"--{option}={value}" for option, value in chosen.items() if value),
            f"--wrap=exec {self.shell_line()}",
        )

    def would_displace(self, target: operator.Target) -> bool:
        """No option keeps a job from preempting, so it waits outside until there is room.

        A trial tells of the jobs that would be ended, but not of those that would be suspended.
        """
        if str(self._config().get("PreemptType") or "none").endswith("none"):
            return False
        if any(None in (each.node, target.node) or each.node == target.node for each in self._waiting.values()):
            return True  # both could count on the same room
        needs_all = self._partition(target).get("OverSubscribe") == "EXCLUSIVE"
        nodes = self._nodes(target)
        busy = [
            node
            for node in nodes
            if node.cpus.used and (needs_all or not _free_cpus(node) or _lacks_gpus(node, self.order.gpus))
        ]
        usable = [node for node in nodes if node.state in (*records.AVAILABLE_STATES, "powered_down")]
        if busy and {node.name for node in usable} <= {node.name for node in busy}:
            return True
        trial = self.source.run(self._sbatch(target, "--test-only"))
        return "Preempts:" in trial.text() + trial.stderr

    def submit(self, target: operator.Target) -> str:
        submission = operator.Submission(self._commands, self._sbatch(target, "--parsable"), r"[0-9]+(?:;\S+)?")
        submission.ending()
        job_id = submission.job_id.partition(";")[0]
        self._waiting[job_id] = target
        return job_id

    def statuses(self, ids: Sequence[str]) -> Dict[str, operator.TestJobStatus]:
        """By id, because a site's job_submit plugin may change the name. squeue fails for a single forgotten id."""
        columns = ",".join(f"{field}:0|" for field in _FIELDS)
        filters = ("--all", "--states=all", f"--jobs={','.join(ids)}")
        reply = self.source.run(self.call("squeue", "--noheader", *filters, f"--Format={columns}"))
        found = {}
        for line in reply.lines():
            cells = [value.strip() for value in line.rpartition("|")[0].split("|", len(_FIELDS) - 1)]
            if len(cells) == len(_FIELDS):
                found[cells[0]] = _job_status(dict(zip(_FIELDS, cells)))
        if "Invalid job id" not in reply.stderr:
            self._commands.check(reply)
        statuses = {job_id: found.get(job_id, operator.TestJobStatus("gone")) for job_id in ids}
        for job_id in (job_id for job_id, status in statuses.items() if status.phase != "waiting"):
            self._waiting.pop(job_id, None)
        return statuses

    def cancel(self, ids: Sequence[str], unconfirmed: bool) -> None:
        """A site's job_submit plugin may have changed the name, so the ids are given too."""
        if ids:
            self._commands.ask(self.call("scancel", *ids)).text()
        if unconfirmed:
            self._commands.ask(self.call("scancel", f"--name={self.order.name}")).text()


ACTIONS = {"slurm": actions.Actions(SlurmOperator, drainer.SlurmDrainer, downtime.SlurmDowntime)}
