# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a job ended, from its attributes and from the earlier records of its accounting log."""

from typing import NamedTuple, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model import endings
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import values
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import (
    job_codes,
    outcomes,
    resources,
)

_SIGNALLED = 256
_TERMINATED = 271


class Runs(NamedTuple):
    """The `details` of a job from accounting."""

    last: stanzas.Fields
    deletion: str = ""  # what its D record says
    earlier: Sequence[stanzas.Fields] = ()  # what its R records say, which on Torque is nothing


def cause_of(codes: job_codes.JobCodes, fields: stanzas.Fields) -> Optional[str]:
    status = outcomes.exit_status(fields)
    if status in codes.memory_limits:
        return "out_of_memory"
    if status in codes.node_failures:
        return "node_failure"
    return "launch_failure" if status in (*outcomes.NOT_EXECUTED, *codes.refusals) else None


def _earlier(codes: job_codes.JobCodes, fields: stanzas.Fields) -> endings.EarlierRun:
    nodes = [name for name, _slots in resources.host_placement(fields)]
    return endings.EarlierRun(
        values.epoch(fields.get("stime")), values.epoch(fields.get("obittime")), nodes, cause_of(codes, fields)
    )


def _remark(fields: stanzas.Fields, is_deleted: bool) -> Optional[str]:
    status, ran_s = outcomes.exit_status(fields), values.seconds(fields.get("resources_used.walltime")) or 0
    if status == _TERMINATED and not is_deleted and len(resources.host_placement(fields)) > 1:
        return "The scheduler records the same when it has lost one of the job's other nodes."
    if status == 0 and ran_s > 60 and resources.size_bytes(fields.get("resources_used.mem")) == 0:
        return "It was never measured, which is also so when its node was lost and came back. Check its output."
    return None


def ending_of(codes: job_codes.JobCodes, runs: Runs) -> endings.Ending:
    fields, status = runs.last, outcomes.exit_status(runs.last) or 0
    requestor = runs.deletion.partition("requestor=")[2].partition("@")[0].strip()
    is_lost = runs.deletion.startswith("Job deleted, execution node ")
    peak, asked = resources.size_bytes(fields.get("resources_used.mem")), resources.requested_memory(fields)
    is_over = status == _TERMINATED and not runs.deletion and 0 < asked < (peak or 0)  # Torque, on several nodes
    cause = cause_of(codes, fields) or ("out_of_memory" if is_over else None)
    return endings.Ending(
        cause=cause,
        remark=None if cause else _remark(fields, bool(runs.deletion)),
        signal=status - _SIGNALLED if _SIGNALLED < status < _SIGNALLED + 65 else None,
        cancelled_by=requestor or None,
        failed_nodes=runs.deletion.split()[4:5] if is_lost else (),
        peak_memory_bytes=peak,
        requested_memory_bytes=asked or resources.size_bytes(fields.get("Resource_List.vmem")),
        cpu_s=values.seconds(fields.get("resources_used.cput")),
        earlier_runs=[_earlier(codes, each) for each in runs.earlier],
    )
