"""What every module shares: its options, its session, and the one place where errors become `fail_json`."""

import gc
import json
import os
import re
from typing import Any, Callable, Dict, Mapping

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.session import Session, check_options
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError, InputError, SchedulerError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.registry import SCHEDULERS
from ansible_collections.hpc.scheduler.plugins.module_utils._transport.recorder import MANIFEST

_SURROGATE = re.compile("[\ud800-\udfff]")


def words(**more: Any) -> Data:
    return {"type": "list", "elements": "str", **more}


def native_options(subject: str) -> Dict[str, Data]:
    """The filters that single schedulers add for nodes, queues or jobs."""
    return {name: spec for each in SCHEDULERS.values() for name, spec in each.options.get(subject, {}).items()}


def query_of(session: Session, subject: str, options: Mapping[str, Any]) -> Query:
    native = {name: options[name] for name in native_options(subject) if options[name]}
    for name in native:
        if name not in session.scheduler.options.get(subject, {}):
            owners = [each.name for each in SCHEDULERS.values() if name in each.options.get(subject, {})]
            raise InputError(f"`{name}` works on {' and '.join(owners)}, not on {session.scheduler.name}. Remove it.")
    neutral = {name: options.get(name) or () for name in ("ids", "names", "states", "queues", "nodes", "users")}
    for name, values in neutral.items():
        if any(not value or "\0" in value for value in values):
            raise InputError(f"`{name}` holds an empty value or a NUL character. Remove it.")
    return Query(detail=True, native=native, **neutral)


def build_module(spec: Mapping[str, Data], timeout: int = 60, **rules: Any) -> AnsibleModule:
    shared = {
        "scheduler": {"type": "str", "default": "auto", "choices": ["auto", *SCHEDULERS]},
        "backend": {"type": "str", "default": "auto", "choices": ["auto", "cli", "pyslurm"]},
        "bin_path": {"type": "list", "elements": "path"},
        "timeout": {"type": "float", "default": timeout},
        "record": {"type": "path"},
        "replay": {"type": "path"},
    }
    exclusive = [("record", "replay")]
    return AnsibleModule({**shared, **spec}, supports_check_mode=True, mutually_exclusive=exclusive, **rules)


def _encodable(result: Data) -> Data:
    """One lone surrogate, from a file's name or a JSON escape, would fail the whole task."""
    text = json.dumps(result, ensure_ascii=False)
    return dict(json.loads(_SURROGATE.sub("\ufffd", text))) if _SURROGATE.search(text) else result


def finish(module: AnsibleModule, work: Callable[[Data], Data]) -> None:
    """`work` returns the result, with its `warnings` and, to fail the task, `failed` and `msg`."""
    gc.disable()  # records hold no cycles, and the collector would walk them again and again
    options = dict(module.params)
    record = None
    try:
        check_options(options)
        record = options["record"]
        if module.check_mode:
            options["record"] = None
        result = work(options)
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
