# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options and the results of the private module _maintenance."""

import os

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import canary, connections, maintenance
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    errors,
    maintenance as maintenance_model,
    records,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._module import canary as module_canary, options
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import maintenance_folder

MAINTENANCE_SPEC: options.Spec = {
    "ask": {"type": "str", "required": True, "choices": ["layout", "poll", "claimed", "test"]},
    "request": {"type": "dict", "required": True},
}


def _memory(request: records.Data) -> maintenance.Memory:
    folder = maintenance_folder.MaintenanceFolder(os.path.expanduser(request["state_dir"]))
    return maintenance.Memory(folder, request["remembered_as"], request["digest"])


def _test(source: connections.SourceOptions, request: records.Data) -> records.Data:
    """Without nodes it submits nothing, and only checks what would keep every test job from running."""
    checked = ArgumentSpecValidator(module_canary.JOB_SPEC).validate(request["options"])
    if checked.error_messages:
        raise errors.InputError(f"rolling_maintenance_canary_options is wrong: {'; '.join(checked.error_messages)}")
    wanted = module_canary.read_canary(checked.validated_parameters)._replace(hold=request["hold"])
    if request["nodes"]:
        return module_canary.canary_job(source, wanted._replace(nodes=request["nodes"], skips_queues=True), False)
    refusal = canary.run_canary(source, wanted, submits=False).certain_refusal
    if refusal:
        raise errors.InputError(f"{refusal} Name a plain user in rolling_maintenance_canary_user.")
    return {}


def answer(source: connections.SourceOptions, params: options.Params, check_mode: bool) -> records.Data:
    ask, request = params["ask"], params["request"]
    if ask == "layout":
        return maintenance.layout(
            source, request["reason"], _memory(request), request["hosts"], request["test_queues"], not check_mode
        )
    if ask == "claimed":
        return maintenance.claimed(source, request["reason"])
    if (check_mode or source.replay) and (ask == "poll" or request["nodes"]):
        raise errors.InputError("Neither check mode nor `replay` may change the cluster.")
    if ask == "test":
        return _test(source, request)
    poll = maintenance.Poll(**request["poll"])
    orders = [maintenance_model.Order(*order) for order in poll.orders]
    return maintenance.poll(source, request["reason"], _memory(request), poll._replace(orders=orders))
