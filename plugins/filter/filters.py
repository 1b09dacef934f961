# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The collection's filters. Each is documented in the YAML file of its name."""

import functools
import time
from collections.abc import Callable
from typing import Any, cast

from ansible.errors import AnsibleFilterError

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import (
    HpcError,
    InputError,
    excerpt,
    unknown_name,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.given_numbers import read_numbers
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.scaling import scale_usage as scaled
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import Snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import duration
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.caps import capped_snapshot
from ansible_collections.hpc.scheduler.plugins.plugin_utils import _state_counts
from ansible_collections.hpc.scheduler.plugins.plugin_utils._judging import changes, health, snapshot_of
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import never_templated, plain
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports import (
    usage_csv,
    usage_page,
)
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.forms import RENDERERS
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report
from ansible_collections.hpc.scheduler.plugins.plugin_utils._stored_facts import upgraded_verdict

_OLD_AFTER_S = 86400


def health_report(facts: Any, form: str = "text", verdict: Any = None, name: Any = None) -> str:
    if str(form) not in RENDERERS:
        raise unknown_name("report form", form, RENDERERS)
    whole = snapshot_of(facts)
    verdict = upgraded_verdict(verdict or cast(Data, whole).pop("health", None) or health(whole))
    return RENDERERS[form](Report(whole, verdict, str(name or whole["scheduler"]["cluster"] or "cluster")))


def judge_stored(facts: Any, policy: Any = None, hosts: Any = None, canary: Any = None, baseline: Any = None) -> Any:
    verdict, age_s = health(facts, policy, hosts, canary, baseline), time.time() - snapshot_of(facts)["collected_at"]
    if age_s > _OLD_AFTER_S:
        verdict["notes"].append(f"These facts are {duration(age_s)} old, so the verdict may not hold now.")
    return verdict


def snapshot(facts: Any, max_items: Any = 0) -> Snapshot:
    if not str(max_items).isdecimal():
        raise InputError(f"`max_items` is {excerpt(str(max_items))}. Give a number of rows, or 0 for all.")
    return capped_snapshot(snapshot_of(facts), int(max_items))


def _items(value: Any, what: str) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{excerpt(str(value))} is not a list. Pass a list of {what}.")
    return value


def _hosts(value: Any) -> list[str]:
    items = [value] if isinstance(value, str) else _items(value, "host names")
    for item in items:
        if not isinstance(item, str):
            raise InputError(f"{excerpt(str(item))} is not a host name or a hostlist. Pass text.")
    return hostlists.expand(",".join(items))


def state_counts(jobs: Any) -> Any:
    return _state_counts.state_counts(_items(jobs, "jobs, such as job_info's `jobs`"))


def add_state_counts(counts: Any, *more: Any) -> Any:
    return _state_counts.add_state_counts([*(counts if isinstance(counts, list) else [counts]), *more])


def scale_usage(usage: Any, scaling: Any = None, previous: Any = None, carry_over: Any = ()) -> Any:
    names = carry_over.split(",") if isinstance(carry_over, str) else _items(carry_over or [], "names")
    return scaled(
        read_numbers(usage, "the usage", nulls=True),
        None if scaling is None else read_numbers(scaling, "`scaling`"),
        None if previous is None else read_numbers(previous, "`previous`", nulls=True),
        [str(name).strip() for name in names],
    )


def _as_filter(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        arguments, named = plain(arguments), plain(named)
        try:
            return never_templated(function(*arguments, **named))
        except HpcError as error:
            raise AnsibleFilterError(str(error)) from None

    return call


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        functions: dict[str, Callable[..., Any]] = {
            "add_state_counts": add_state_counts,
            "changes": changes,
            "health": judge_stored,
            "health_report": health_report,
            "hostlist_expand": _hosts,
            "hostlist_fold": lambda names: hostlists.fold(_hosts(names)),
            "scale_usage": scale_usage,
            "snapshot": snapshot,
            "state_counts": state_counts,
            "usage_csv": usage_csv.render,
            "usage_html": usage_page.render,
        }
        return {name: _as_filter(function) for name, function in functions.items()}
