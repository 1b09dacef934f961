# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of canary_job."""

from typing import Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.canary import (
    Canary,
    Tested,
    require_few,
    run_canary,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import SourceOptions
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, excerpt
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import host_patterns
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import plural
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import Params, stripped_items

_LONGEST_COMMAND = 4096


def _canary(params: Params) -> Canary:
    if not 0 < params["wait_timeout"] <= 86400:
        raise InputError(f"`wait_timeout` is {params['wait_timeout']:g}. Give seconds, above 0 and up to 86400.")
    command, account = params["command"] or "", params["account"] or None
    if not command.strip() or "\0" in command or len(command) > _LONGEST_COMMAND:
        raise InputError(f"`command` must have 1 to {_LONGEST_COMMAND} characters, and no NUL. Correct it.")
    if account and (account.startswith("-") or not account.isprintable()):
        raise InputError(f"`account` is {excerpt(account)}, which can't be the name of an account. Correct it.")
    queues = list(dict.fromkeys(stripped_items(params, "queues")))
    nodes = list(dict.fromkeys(host_patterns(stripped_items(params, "nodes"))))
    require_few(max(len(queues), len(nodes)))
    return Canary(queues=queues, nodes=nodes, account=account, command=command, wait_s=params["wait_timeout"])


def _summary(jobs: Sequence[Tested]) -> str:
    problems = [job.message for job in jobs if job.message]
    if not problems:
        nodes = hostlists.fold(job.node for job in jobs if job.node)
        return f"{plural(len(jobs), 'test job')} succeeded{f' on {nodes}' if nodes else ''}."
    count = [f"{len(problems)} of {len(jobs)} test jobs did not succeed."] if len(jobs) > 1 else []
    advice = dict.fromkeys(job.advice for job in jobs if job.advice)
    more = ["See `jobs` for the others."] if len(problems) > 3 else []
    return " ".join([*count, *problems[:3], *list(advice)[:3], *more])


def canary_job(source: SourceOptions, params: Params, check_mode: bool) -> Data:
    report = run_canary(source, _canary(params), submits=not check_mode)
    if check_mode:
        return {"msg": f"Would submit {plural(len(report.targets), 'test job')}.", "jobs": []}
    warnings = [report.left_behind] if report.left_behind else []
    return {
        "failed": any(job.outcome != "success" for job in report.jobs),
        "msg": " ".join([_summary(report.jobs), *warnings]),
        "jobs": [dict(job._asdict()) for job in report.jobs],
        "warnings": warnings,
    }
