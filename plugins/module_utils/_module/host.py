# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the result of host_info."""

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import host as collect_host, sessions
from ansible_collections.hpc.scheduler.plugins.module_utils._hardware import inspection
from ansible_collections.hpc.scheduler.plugins.module_utils._health import host_checks, verdict
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._module import diag, options, policy as module_policy

HOST_SPEC: options.Spec = {name: diag.DIAG_SPEC[name] for name in ("node_name", "policy", "fail_on", "brief")}


def look_at_host(source_options: sessions.SourceOptions, params: options.Params) -> records.Data:
    policy = module_policy.policy_option(params)
    with sessions.open_host(source_options) as (source, session):
        facts = snapshot.blank_snapshot(source.now)
        facts["gathered"], facts["scheduler"]["type"] = ["host"], session.scheduler.name if session else None
        reader = session.reader if session else None
        try:
            gathering = collect_host.HostGathering(
                source, reader, params["node_name"], policy.expect.mounts, policy.host_commands
            )
        except errors.Unsupported as error:
            raise errors.InputError(
                f"{source_options.replay} tells nothing of a host. Record it with host_info, or save "
                f"{' or '.join(inspection.SAVED_FILES)} there."
            ) from error
        host = facts["host"] = gathering.section(None)
    health = verdict.judge(facts, policy, only=host_checks.HOST_CHECKS)
    return {
        **diag.verdict_keys(host["name"], facts, health, params),
        **({} if params["brief"] else {"host": host, "scheduler_found": session is not None}),
        "warnings": health["notes"] + (reader.notes.warnings if reader else []),
    }
