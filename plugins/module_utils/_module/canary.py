# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of canary_job."""

from typing import Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import canary, connections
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
    "command": {"type": "str", "default": "true"},
    "wait_timeout": {"type": "float", "default": 120},
}
_LONGEST_COMMAND = 4096


def read_canary(params: options.Params) -> canary.Canary:
    if not 0 < params["wait_timeout"] <= 86400:
        raise errors.InputError(f"`wait_timeout` is {params['wait_timeout']:g}. Give seconds, above 0 and up to 86400.")
    command, account = params["command"] or "", params["account"] or None
    if not command.strip() or "\0" in command or len(command) > _LONGEST_COMMAND:
        raise errors.InputError(f"`command` must have 1 to {_LONGEST_COMMAND} characters, and no NUL. Correct it.")
    if account and (account.startswith("-") or not account.isprintable()):
        raise errors.InputError(
            f"`account` is {errors.excerpt(account)}, which can't be the name of an account. Correct it."
        )
    queues = list(dict.fromkeys(options.stripped_items(params, "queues")))
    nodes = options.stripped_items(params, "nodes")
    canary.require_few(max(len(queues), len(host_names.host_patterns(nodes))))
    return canary.Canary(
        queues=queues,
        nodes=nodes,
        account=account,
        command=command,
        wait_s=params["wait_timeout"],
        reservation=params.get("reservation") or None,
    )


def _summary(jobs: Sequence[canary.Tested]) -> str:
    problems = [job.message for job in jobs if job.message]
    if not problems:
        nodes = hostlists.fold(job.node for job in jobs if job.node)
        return f"{wording.plural(len(jobs), 'test job')} succeeded{f' on {nodes}' if nodes else ''}."
    count = [f"{len(problems)} of {len(jobs)} test jobs did not succeed."] if len(jobs) > 1 else []
    advice = dict.fromkeys(job.advice for job in jobs if job.advice)
    more = ["See `jobs` for the others."] if len(problems) > 3 else []
    return " ".join([*count, *problems[:3], *list(advice)[:3], *more])


def canary_job(source: connections.SourceOptions, wanted: canary.Canary, check_mode: bool) -> records.Data:
    report = canary.run_canary(source, wanted, submits=not check_mode)
    if check_mode:
        return {"msg": f"Would submit {wording.plural(len(report.targets), 'test job')}.", "jobs": []}
    warnings = [report.left_behind] if report.left_behind else []
    return {
        "failed": any(job.outcome != "success" for job in report.jobs),
        "msg": " ".join([_summary(report.jobs), *warnings]),
        "jobs": [dict(job._asdict()) for job in report.jobs],
        "warnings": warnings,
    }
