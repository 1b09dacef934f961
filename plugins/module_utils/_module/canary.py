# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of canary_job."""

import re
from typing import Dict, List, Sequence, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import canary, canary_targets, connections
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    host_names,
    hostlists,
    records,
    wording,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._module import options

JOB_SPEC: options.Spec = {
    "queues": options.string_list_option(),
    "nodes": options.string_list_option(),
    "account": {"type": "str"},
    "gpus": {"type": "int", "default": 0},
    "qos": {"type": "str"},
    "command": {"type": "str", "default": "true"},
    "wait_timeout": {"type": "float", "default": 120},
}
_LONGEST_COMMAND = 4096


def read_canary(params: options.Params) -> canary_targets.Canary:
    if not 0 < params["wait_timeout"] <= 86400:
        raise errors.InputError(f"`wait_timeout` is {params['wait_timeout']:g}. Give seconds, above 0 and up to 86400.")
    command, account = params["command"] or "", params["account"] or None
    if not command.strip() or "\0" in command or len(command) > _LONGEST_COMMAND:
        raise errors.InputError(f"`command` must have 1 to {_LONGEST_COMMAND} characters, and no NUL. Correct it.")
    if account and (account.startswith("-") or not account.isprintable()):
        raise errors.InputError(
            f"`account` is {errors.excerpt(account)}, which can't be the name of an account. Correct it."
        )
    if params["gpus"] < 0:
        raise errors.InputError("`gpus` is below 0. Give the number of GPUs that each test job asks for.")
    queues = list(dict.fromkeys(options.stripped_items(params, "queues")))
    nodes = options.stripped_items(params, "nodes")
    canary_targets.require_few(max(len(queues), len(host_names.host_patterns(nodes))))
    return canary_targets.Canary(
        queues=queues,
        nodes=nodes,
        account=account,
        command=command,
        gpus=params["gpus"],
        qos=params["qos"] or None,
        wait_s=params["wait_timeout"],
        reservation=params.get("reservation") or None,
    )


def _folded(jobs: Sequence[canary.Tested]) -> List[records.Data]:
    """Jobs whose messages differ only in their ids and their nodes make one row."""
    groups: Dict[Tuple[str, str], List[canary.Tested]] = {}
    for job in jobs:
        words = re.sub(rf"job {re.escape(job.id or '-')}\b|\b{re.escape(job.node or '-')}\b", "", job.message or "")
        groups.setdefault((job.outcome, words), []).append(job)
    return [
        {
            "outcome": own[0].outcome,
            "count": len(own),
            "hostlist": hostlists.fold(job.node for job in own if job.node),
            "message": own[0].message,
            "advice": own[0].advice,
        }
        for own in groups.values()
    ]


def _summary(jobs: Sequence[canary.Tested]) -> str:
    problems = [row for row in _folded(jobs) if row["message"]]
    if not problems:
        nodes = hostlists.fold(job.node for job in jobs if job.node)
        return f"{wording.plural(len(jobs), 'test job')} succeeded{f' on {nodes}' if nodes else ''}."
    count = (
        [f"{sum(row['count'] for row in problems)} of {len(jobs)} test jobs did not succeed."] if len(jobs) > 1 else []
    )
    advice = dict.fromkeys(row["advice"] for row in problems if row["advice"])
    told = [
        row["message"]
        + (f" The same holds for {row['hostlist'][:200]}." if row["count"] > 1 and row["hostlist"] else "")
        for row in problems
    ]
    more = ["See `jobs` for the others."] if len(problems) > 3 else []
    return " ".join([*count, *told[:3], *list(advice)[:3], *more])


def canary_job(source: connections.SourceOptions, wanted: canary_targets.Canary, check_mode: bool) -> records.Data:
    report = canary.run_canary(source, wanted, submits=not check_mode)
    if check_mode:
        return {
            "msg": f"Would submit {wording.plural(len(report.targets), 'test job')}.",
            "jobs": [],
            "outcomes": [],
            "warnings": list(report.warnings),
        }
    warnings = [report.left_behind] if report.left_behind else []
    return {
        "failed": any(job.outcome != "success" for job in report.jobs),
        "msg": " ".join([_summary(report.jobs), *warnings]),
        "jobs": [dict(job._asdict()) for job in report.jobs],
        "outcomes": _folded(report.jobs),
        "warnings": [*report.warnings, *warnings],
    }
