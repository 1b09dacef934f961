"""The one place where a module's result, or its error, is handed to Ansible."""

import gc
import json
import os
import re
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import SourceOptions
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import (
    Params,
    Spec,
    source_options,
    source_spec,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.recorder import MANIFEST

_SURROGATE = re.compile("[\ud800-\udfff]")


def build_module(spec: Spec, timeout: int = 60, **rules: Any) -> AnsibleModule:
    exclusive = [("record", "replay")]
    return AnsibleModule(
        {**source_spec(timeout), **spec}, supports_check_mode=True, mutually_exclusive=exclusive, **rules
    )


def _encodable(result: Data) -> Data:
    """One lone surrogate, from a file's name or a JSON escape, would fail the whole task."""
    text = json.dumps(result, ensure_ascii=False)
    return dict(json.loads(_SURROGATE.sub("\ufffd", text))) if _SURROGATE.search(text) else result


def run_and_exit(module: AnsibleModule, work: Callable[[SourceOptions, Params], Data]) -> None:
    """`work` returns the result, with its `warnings` and, to fail the task, `failed` and `msg`."""
    gc.disable()  # records hold no cycles, and the collector would walk them again and again
    record = None
    try:
        source = source_options(module.params)
        record = source.record
        result = work(source._replace(record=None) if module.check_mode else source, module.params)
    except HpcError as error:
        result = {"failed": True, "msg": str(error)}
        if isinstance(error, SchedulerError):
            result["kind"] = error.kind
    result = _encodable(result)
    changed = bool(record and (module.check_mode or os.path.exists(os.path.join(record, MANIFEST))))
    for warning in dict.fromkeys(result.pop("warnings", ())):
        module.warn(warning)
    if result.pop("failed", False):
        module.fail_json(changed=changed, **result)
    module.exit_json(changed=changed, **result)
