# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Unless accounting tracks GPUs, squeue shows none for a job that asks for them with `--ntasks-per-gpu`."""

import collections
from typing import Counter, Iterable, List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import runs


def hides_gpus(settings: records.Data) -> bool:
    tracked = str(settings.get("AccountingStorageTRES")).split(",")
    return "gpu" in str(settings.get("GresTypes")).split(",") and "gres/gpu" not in tracked


def may_hold_unseen(job: records.Job) -> bool:
    return job.gpus == 0 and job.state in records.ON_NODE_STATES and bool(job.nodes)


def without_guesses(jobs: Sequence[records.Job], nodes: Iterable[records.Node]) -> List[records.Job]:
    """A job's 0 stands only where the other jobs explain all the GPUs in use on its nodes."""
    explained: Counter[str] = collections.Counter()
    for job in jobs:
        if job.gpus and job.state in records.ON_NODE_STATES and len(job.nodes) == 1:
            explained[job.nodes[0]] += job.gpus
    doubtful = {node.name for node in nodes if (node.gpus.used or 0) > explained[node.name]}
    return [
        job._replace(
            gpus=None,
            usage=job.usage and runs.without_gpus(job.usage),
            details=job.details._replace(allocation=job.details.allocation._replace(gpus=None)),
        )
        if may_hold_unseen(job) and not doubtful.isdisjoint(job.nodes)
        else job
        for job in jobs
    ]
