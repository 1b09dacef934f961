# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of host_info."""

import functools

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import connections, host as collect_host
from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import inspection
from ansible_collections.hpc.scheduler.plugins.module_utils._health import host_checks, verdict
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._module import (
    judging,
    options,
    policy as module_policy,
)

HOST_SPEC: options.Spec = {"node_name": {"type": "str"}, **judging.VERDICT_SPEC}


def look_at_host(source_options: connections.SourceOptions, params: options.Params) -> records.Data:
    policy = module_policy.policy_option(params)
    source, scheduler = connections.to_host(source_options)
    with connections.closing(source):
        facts = snapshot.blank_snapshot(source.now)
        facts["gathered"], facts["scheduler"]["type"] = ["host"], scheduler.name if scheduler else None
        make_reader = functools.partial(scheduler.host, source) if scheduler else None
        try:
            gathering = collect_host.HostGathering(
                source, make_reader, params["node_name"], policy.expect.mounts, policy.host_commands
            )
        except errors.Unsupported as error:
            raise errors.InputError(
                f"{source_options.replay} tells nothing of a host. Record it with host_info, or save "
                f"{' or '.join(inspection.SAVED_FILES)} there."
            ) from error
        host = facts["host"] = gathering.section(None)
    health = verdict.judge(facts, policy, only=host_checks.HOST_CHECKS)
    return {
        **judging.verdict_keys(host["name"], facts, health, params),
        **({} if params["brief"] else {"host": host, "scheduler_found": scheduler is not None}),
        "warnings": health["notes"],
    }
