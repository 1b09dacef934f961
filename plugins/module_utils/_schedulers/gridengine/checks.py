# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Grid Engine's own health checks."""

import shlex
from typing import Dict, Iterable, Iterator, List, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, records, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import plans as gridengine_plans
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine.formats import qping

_STALLED_S = 10
_MOST_HOSTS = 10
_REMEDIES = {
    "E": "Fix the cause, then clear the error with `qmod -cq {}`.",
    "u": "List them with `qstat -f -q {}`, and check the host, its network and sge_execd.",
    "c": "Give the host one value where its host groups disagree; `qstat -explain c -q {}` names it.",
    "o": "An orphaned instance goes away when its jobs end.",
    "A": "Jobs are being suspended there: find what loads the host, or correct suspend_thresholds.",
    "a": "Free slots go unused there: find what loads the host, or correct load_thresholds.",
}


def _instances(evidence: check.Evidence, table: str, predicate: str) -> Iterable[check.Finding]:
    rows = evidence.need(f"diag.{table}")
    groups: List[Tuple[str, records.NodeGroup]] = []
    for row in rows:
        if evidence.unwaived_queue(row["queue"], row["reason"]):
            hosts = records.NodeGroup(
                hostlist=row["hostlist"], size=row["count"], reason=row["reason"], state=row["state"]
            )
            groups.extend((row["queue"], group) for group in evidence.unwaived_nodes([hosts]))
    cut = evidence.get(f"diag.{table}_count", 0) > len(rows)
    if not groups:
        if cut:
            raise check.Unknown(f"diag.{table} is cut short, and what it shows is waived. Gather with `max_items: 0`.")
        return []
    count = sum(group.size for _queue, group in groups)
    names = [f"{queue}@{group.hostlist[:60]} ({group.state}: {str(group.reason)[:120]})" for queue, group in groups]
    examples: Dict[str, str] = {}
    for queue, group in groups:
        examples.setdefault(str(group.state), f"{queue}@{group.hostlist if group.size == 1 else '*'}")
    return evidence.grade(
        count,
        f"{'At least ' if cut else ''}{wording.plural(count, 'queue instance')} {'is' if count == 1 else 'are'} "
        f"{predicate}: " + wording.listed(names),
        " ".join(_REMEDIES[state].format(shlex.quote(instance)) for state, instance in examples.items()),
    )


def _qmaster(evidence: check.Evidence) -> Iterator[check.Finding]:
    if evidence.get("diag.qping_error"):
        raise check.Unknown(evidence.get("diag.qping_error"))
    status, threads = evidence.need("diag.status"), evidence.get("diag.threads", ())
    advice = "Read the qmaster's messages file, and check its host's load and the spool's file system."
    if status not in (0, 1, 2):
        raise check.Unknown(f"qping gives the status {status}: the qmaster does not measure its threads.")
    late = [thread for thread in threads if thread["state"] != "R"]
    stalled = [thread for thread in late if not qping.is_dormant(thread) and (thread["silent_for"] or 0) >= _STALLED_S]
    is_hung = any(thread["state"] == "E" for thread in stalled)
    # The main and signal threads only ever wait, so a status that only they explain is no fault.
    if is_hung or (status and (stalled or not any(map(qping.is_dormant, late)))):
        names = [
            f"{thread['name']} silent for {wording.duration(thread['silent_for'] or 0)}" for thread in stalled or late
        ]
        message = f"The qmaster reports the status {status}" + (f": {wording.listed(names)}" if names else "")
        # A thread in E has passed its error timeout, though the overall status may still be that of a warning.
        yield from evidence.grade(2 if is_hung else status, message, advice)
    waiting = evidence.get("diag.messages_in_read_buffer", 0)
    if waiting >= evidence.limit("read_buffer"):
        message = f"{wording.plural(waiting, 'request')} wait in the qmaster's read buffer"
        yield check.Finding("warning", message, advice, waiting, evidence.limit("read_buffer"))


def _scheduler_thread(evidence: check.Evidence) -> Iterator[check.Finding]:
    if not evidence.need("diag.scheduler_thread"):
        yield check.Finding(
            "critical",
            "The qmaster answers, but its scheduler thread is gone",
            "Start it with `qconf -at scheduler`, and read the qmaster's messages file for why it ended.",
            False,
        )


def _stale_marks(evidence: check.Evidence) -> Iterator[check.Finding]:
    """Such a mark would make its owner take an admin's next `qmod -d` for its own drain."""
    if evidence.nodes["by_condition"] is None:
        raise check.NotApplicable
    row = evidence.nodes["by_condition"].get("stale_mark")
    found = [records.NodeGroup(row["hostlist"], row["count"], reason="stale hpc_drain")] if row else []
    for group in evidence.unwaived_nodes(found):
        machines = [plans.Machine(name, {"stale_mark"}) for name in hostlists.expand(group.hostlist)[:_MOST_HOSTS]]
        (step,) = gridengine_plans.GridEnginePlanner().resume(machines, force=False).steps
        yield check.Finding(
            "warning",
            f"The drain of {wording.named_groups([group._replace(reason=None)])} was lifted by hand, "
            "and its mark hpc_drain is left",
            f"Remove the mark with `{step.line()}`, or an admin's next drain there will pass for the old drain.",
            group.size,
            1,
        )


CHECKS = (
    check.Check(
        "gridengine_instances_broken",
        ("diag",),
        lambda evidence: _instances(evidence, "broken_instances", "broken"),
        {"warning": 1, "critical": None},
    ),
    check.Check(
        "gridengine_alarms",
        ("diag",),
        lambda evidence: _instances(evidence, "alarms", "in alarm"),
        {"warning": 1, "critical": None},
    ),
    check.Check("gridengine_qmaster", ("diag",), _qmaster, {"warning": 1, "critical": 2, "read_buffer": 1000}),
    check.Check("gridengine_scheduler_thread", ("diag",), _scheduler_thread),
    check.Check("gridengine_stale_marks", ("nodes",), _stale_marks),
)
