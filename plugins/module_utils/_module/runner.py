# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The one place where a module's result, or its error, is handed to Ansible."""

import contextlib
import gc
import json
import os
import re
import signal
from typing import Any, Callable, Iterator

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import connections
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._module import options
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import recording_folder

_SURROGATE = re.compile("[\ud800-\udfff]")


def build_module(spec: options.Spec, timeout: int = 60, **rules: Any) -> AnsibleModule:
    exclusive = [("record", "replay")]
    return AnsibleModule(
        {**options.source_spec(timeout), **spec}, supports_check_mode=True, mutually_exclusive=exclusive, **rules
    )


def build_acting_module(spec: options.Spec, timeout: int = 60) -> AnsibleModule:
    """Actions need the scheduler's own commands, and make no recording.

    They take the options of the other backends all the same, since `module_defaults` hands those to every module.
    """
    live = {name: option for name, option in options.source_spec(timeout).items() if name not in ("record", "replay")}
    module = AnsibleModule({**live, **spec}, supports_check_mode=True)
    backend = registry.BACKENDS.get(module.params["backend"])
    if backend and backend.speaks_http:
        module.fail_json(
            kind="config",
            msg=f"This module acts through the scheduler's own commands, and `backend: {backend.name}` only reads. "
            "Run it on a head or login node, with `backend: cli`.",
        )
    module.params["backend"] = next(name for name, each in registry.BACKENDS.items() if each.can_act)
    return module


def build_changing_module(spec: options.Spec, timeout: int = 60) -> AnsibleModule:
    """It takes what `module_defaults` gives the reading modules, but a recording holds no change."""
    shared = {name: option for name, option in options.source_spec(timeout).items() if name != "record"}
    return AnsibleModule({**shared, **spec}, supports_check_mode=True)


def _encodable(result: records.Data) -> records.Data:
    """One lone surrogate, from a file's name or a JSON escape, would fail the whole task."""
    text = json.dumps(result, ensure_ascii=False)
    return dict(json.loads(_SURROGATE.sub("\ufffd", text))) if _SURROGATE.search(text) else result


class _Stopped(BaseException):
    """Unwinds the task, which ends its commands on the way. They have their own sessions, so no signal reaches them."""


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    def stop(number: int, _frame: object) -> None:
        for each in previous:
            signal.signal(each, signal.SIG_IGN)  # a second one must not cut the clean-up short
        raise _Stopped(f"The task was stopped by {signal.Signals(number).name}.")

    handlers = {each: signal.getsignal(each) for each in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)}
    previous = {each: handler for each, handler in handlers.items() if handler != signal.SIG_IGN}
    try:
        for each in previous:
            signal.signal(each, stop)
        yield
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)


def run_and_exit(
    module: AnsibleModule, work: Callable[[connections.SourceOptions, options.Params], records.Data]
) -> None:
    """`work` returns the result, with its `warnings`, perhaps `changed` and, to fail the task, `failed` and `msg`."""
    gc.disable()  # records hold no cycles, and the collector would walk them again and again
    record = None
    try:
        source = options.source_options(module.params)
        record = source.record
        with _unwinding_on_signals():
            result = work(source._replace(record=None, check_mode=True) if module.check_mode else source, module.params)
    except (errors.HpcError, _Stopped) as error:
        result = {"failed": True, "msg": str(error)}
        if isinstance(error, errors.SchedulerError):
            result["kind"] = error.kind
        if isinstance(error, connections.NoScheduler):
            result["scheduler_found"] = False
    result = _encodable(result)
    recorded = bool(record and (module.check_mode or os.path.exists(os.path.join(record, recording_folder.MANIFEST))))
    changed = result.pop("changed", False) or recorded
    for warning in dict.fromkeys(result.pop("warnings", ())):
        module.warn(warning)
    if result.pop("failed", False):
        module.fail_json(changed=changed, **result)
    module.exit_json(changed=changed, **result)
