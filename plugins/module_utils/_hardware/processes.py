# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Processes that are stuck, and those that a job has left behind. None is ever killed."""

from typing import Collection, Dict, Iterator, List, NamedTuple, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import faults
from ansible_collections.hpc.scheduler.plugins.module_utils._model import snapshot, wording
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import kernel, this_host

_STUCK_S = 300
_STRAY_S = 600  # an epilog has time to clean up
_USERS = range(1000, 2**32 - 2)
_NOBODY = 65534
_MOST_SHOWN = 5


class Survey(NamedTuple):
    """A recording keeps only this, and not the other processes."""

    has_jobs: bool
    stuck: Sequence[str]
    strays: Sequence[str]


def _ancestors(process: kernel.Process, by_pid: Dict[int, kernel.Process]) -> Iterator[str]:
    for _step in range(100):  # a number that was used again could close a circle
        if process.parent not in by_pid:
            return
        process = by_pid[process.parent]
        yield process.name


def survey(host: this_host.Host, job_parents: Sequence[str], on_gpus: Collection[int]) -> Survey:
    """A job's processes descend from one of `job_parents`. Without those, nothing can be called a stray."""
    by_pid = {process.pid: process for process in host.processes()}
    stuck: List[str] = []
    with_job, suspects = set(), []
    for process in by_pid.values():
        if process.state == "D" and (kernel.asleep_s(process.pid) or 0) >= _STUCK_S:
            stuck.append(f"{process.name} {process.pid} in {kernel.proc_text(f'{process.pid}/wchan') or '?'}")
        if job_parents and process.uid in _USERS and process.uid != _NOBODY:
            ancestors, group = list(_ancestors(process, by_pid)), kernel.proc_text(f"{process.pid}/cgroup")
            is_service = ".service" in group and "user.slice" not in group and not any(map(group.count, job_parents))
            if "/job_" in group or any(name.startswith(tuple(job_parents)) for name in ancestors):
                with_job.add(process.uid)
            elif process.age_s >= _STRAY_S and (process.state == "R" or process.pid in on_gpus) and not is_service:
                # A login is no stray, and nor is a rank that a job has started through SSH.
                suspects += [] if any(name.startswith("sshd") for name in ancestors) else [process]
    strays = [each for each in suspects if each.uid not in with_job][:_MOST_SHOWN]
    return Survey(
        bool(with_job),
        stuck[:_MOST_SHOWN],
        [
            f"{each.name} {each.pid} of {host.user_names([str(each.uid)]).get(str(each.uid), each.uid)}"
            for each in strays
        ],
    )


def process_faults(found: Survey) -> Iterator[snapshot.FaultFacts]:
    if found.stuck:
        problem, advice = "has been stuck for over 5 min", "Check the mounts and the disks that it waits for."
        yield faults.fault("processes", "warning", "a process", problem, wording.listed(found.stuck), "inspect", advice)
    if found.strays:
        problem, advice = (
            "is at work for a user who has no job here",
            "Ask its owner, and end it if a job left it behind.",
        )
        yield faults.fault(
            "processes", "warning", "a process", problem, wording.listed(found.strays), "inspect", advice
        )
