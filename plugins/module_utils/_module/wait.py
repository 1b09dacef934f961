# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of scheduler_wait."""

import time
from typing import List

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    condition,
    connections,
    health_condition,
    job_condition,
    node_condition,
    polling,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model import dates, errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._module import id_options, options, policy


def _conditions(params: options.Params) -> List[condition.Condition]:
    of_nodes = params["node_states"] or params["empty"] or params["booted_after"]
    if (params["nodes"] is not None) != bool(of_nodes):
        raise errors.InputError("`nodes` goes with `node_states`, `empty` or `booted_after`. Give both sides.")
    conditions: List[condition.Condition] = []
    if of_nodes:
        moment = params["booted_after"]
        booted_after = dates.read_moment(moment, "`booted_after`", int(time.time())) if moment else None
        conditions.append(
            node_condition.NodeCondition(params["nodes"], params["node_states"] or (), params["empty"], booted_after)
        )
    if params["job_ids"] is not None:
        if not params["job_ids"]:
            raise errors.InputError("`job_ids` is empty. Give at least one job.")
        conditions.append(
            job_condition.JobCondition(id_options.given_job_ids(params, "job_ids"), params["job_states"] or ())
        )
    if params["health"]:
        conditions.append(health_condition.HealthCondition(params["health"], policy.policy_option(params)))
    return conditions


def wait(source: connections.SourceOptions, params: options.Params, check_mode: bool) -> records.Data:
    if params["wait_timeout"] < 0 or not params["sleep"] > 0:
        raise errors.InputError("`wait_timeout` must be 0 or more, and `sleep` above 0. Both are seconds.")
    timeout_s = 0 if check_mode else params["wait_timeout"]
    conditions = _conditions(params)
    waited = polling.wait_until(
        source, polling.Wait(conditions=conditions, timeout_s=timeout_s, sleep_s=params["sleep"])
    )
    elapsed_s = round(waited.elapsed_s)
    result = {
        "satisfied": not waited.unmet,
        "waiting_for": waited.unmet,
        "jobs": [
            dict(job._asdict())
            for each in conditions
            if isinstance(each, job_condition.JobCondition)
            for job in each.awaited()
        ],
        "polls": waited.polls,
        "elapsed_s": elapsed_s,
        "warnings": waited.warnings,
    }
    if waited.unmet and not check_mode:
        missing = "; ".join(waited.unmet)[:1000]
        result.update(failed=True, msg=f"Gave up after {elapsed_s} s, still waiting for {missing}")
    return result
