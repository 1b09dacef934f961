"""Append each task's result, as a line of JSON, to the file that HPC_RESULT_LOG names."""

from __future__ import annotations

import json
import os
from typing import Any

from ansible.plugins.callback import CallbackBase


def _message(notice: Any) -> str:
    """Since ansible-core 2.19, warnings and deprecations reach callbacks as objects."""
    return str(notice.event.msg if hasattr(notice, "event") else notice)


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "result_log"
    CALLBACK_NEEDS_ENABLED = False

    def _log(self, outcome: Any, **flags: bool) -> None:
        # ansible-core 2.19 made these three attributes public.
        host, task, result = (
            getattr(outcome, name if hasattr(outcome, name) else f"_{name}") for name in ("host", "task", "result")
        )
        public = {key: value for key, value in result.items() if not key.startswith("_ansible")}
        entry = {"host": host.get_name(), "task": task.get_name(), "result": {"failed": False, **public, **flags}}
        with open(os.environ["HPC_RESULT_LOG"], "a") as log:
            print(json.dumps(entry, default=_message), file=log)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._log(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._log(result, failed=True)

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._log(result, skipped=True)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._log(result, failed=True, unreachable=True)
