"""Run a module's work in this process, with the defaults that its documentation gives. Far quicker than Ansible."""

from __future__ import annotations

import importlib
import json
from pathlib import Path
from typing import Any
from unittest import mock

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from lab.sandbox import CHECKOUT

RECORDINGS = CHECKOUT / "tests/recordings"
CAPTURES = CHECKOUT / "tests/captures"
FAULTS = CHECKOUT / "tests/faults"

_PLUGINS = "ansible_collections.hpc.scheduler.plugins"


class _Module:
    """Stands in for AnsibleModule, which reads standard input and ends the process."""

    def __init__(self, arguments: dict[str, Any], check_mode: bool) -> None:
        self.params = arguments
        self.check_mode = check_mode
        self.warnings: list[str] = []
        self.result: dict[str, Any] = {}

    def __call__(self, spec: dict[str, Any], supports_check_mode: bool, **rules: Any) -> _Module:
        validated = ArgumentSpecValidator(spec, **rules).validate(self.params)
        if validated.error_messages:
            self.fail_json(msg="; ".join(validated.error_messages))
        self.params = validated.validated_parameters
        return self

    def warn(self, warning: str) -> None:
        self.warnings.append(warning)

    def exit_json(self, **result: Any) -> None:
        self.result = {"failed": False, **result, "warnings": self.warnings}
        raise SystemExit

    def fail_json(self, **result: Any) -> None:
        self.exit_json(**result, failed=True)


def run_module(module: str, /, check_mode: bool = False, **arguments: Any) -> dict[str, Any]:
    """Return the result as it would arrive: through strict JSON and UTF-8. A failure is returned too."""
    stand_in = _Module({k: str(v) if isinstance(v, Path) else v for k, v in arguments.items()}, check_mode)
    main = importlib.import_module(f"{_PLUGINS}.modules.{module}").main
    with mock.patch(f"{_PLUGINS}.module_utils._module.runner.AnsibleModule", stand_in), mock.patch("gc.disable"):
        try:
            main()
        except SystemExit:
            return dict(json.loads(json.dumps(stand_in.result, ensure_ascii=False, allow_nan=False).encode()))
    raise AssertionError(f"{module} returned no result")


def facts_of(**arguments: Any) -> dict[str, Any]:
    result = run_module("hpc_facts", **arguments)
    assert not result["failed"], result["msg"]
    return dict(result["ansible_facts"]["hpc"])


def statuses(health: dict[str, Any]) -> dict[str, str]:
    """Return the worst status of each check that has a finding."""
    return {finding["check"]: finding["status"] for finding in reversed(health["findings"])}
