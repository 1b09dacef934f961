# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The policy's keys, declared once as an argument spec, and its values as types."""

import contextlib
import re
import shlex
from typing import Any, Dict, Iterator, List, Mapping, Optional, Pattern, Sequence, Tuple

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.validation import check_type_dict

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check as check_contract
from ansible_collections.hpc.scheduler.plugins.module_utils._health import catalogue
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    dates,
    errors,
    given_numbers,
    host_names,
    policy as policy_model,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._module import options

# `raw` stands where a conversion would hide a mistake: YAML reads 24.10 as 24.1, and `no` as false.
POLICY_SPEC: options.Spec = {
    "thresholds": {"type": "dict"},  # its keys are the checks' ids, and theirs each check's limits
    "skip": options.string_list_option(),
    "expect": {
        "type": "dict",
        "options": {
            "nodes": {"type": "raw"},
            "cpus": {"type": "raw"},
            "gpus": {"type": "raw"},
            "queues": options.string_list_option(),
            "version": {"type": "raw"},
            "mounts": options.string_list_option(),
        },
    },
    "waivers": {
        "type": "list",
        "elements": "dict",
        "options": {
            "check": {"type": "str"},
            "nodes": options.string_list_option(),
            "queues": options.string_list_option(),
            "reason": {"type": "raw"},
            "expires": {"type": "raw"},
            "comment": {"type": "str"},
        },
    },
    "host_commands": {
        "type": "list",
        "elements": "dict",
        "options": {
            "name": {"type": "str", "required": True},
            "command": {"type": "raw", "required": True},
            "shell": {"type": "bool", "default": False},
            "timeout": {"type": "float", "default": 30},
            "severity": {"type": "str", "default": "warning", "choices": ["warning", "critical"]},
        },
    },
    "custom": {
        "type": "list",
        "elements": "dict",
        "options": {
            "name": {"type": "str", "required": True},
            "expression": {"type": "str", "required": True},
            "severity": {"type": "str", "default": "warning", "choices": ["warning", "critical"]},
            "message": {"type": "str"},
            "advice": {"type": "str", "default": ""},
        },
    },
}
# Ansible checks no keys of a `raw` option, which leaves that to `read_policy` and its better messages. It reserves the
# name `message` at every level, so the documentation lists the keys of `custom` in words.
POLICY_OPTION = {
    "type": "raw",
    "options": {**POLICY_SPEC, **{key: {"type": "list", "elements": "dict"} for key in ("custom", "host_commands")}},
}
_MOST_COMMANDS = 20
_WAIVER_SUBJECTS = ("check", "nodes", "queues", "reason")


def _validated(given: Any, spec: options.Spec, what: str) -> options.Params:
    """One level of the policy. The levels below follow one by one, so that a message can name the very item."""
    if not isinstance(given, Mapping) and given is not None:
        raise errors.InputError(
            f"{what} is {errors.excerpt(str(given))}. Give a mapping with any of {', '.join(list(spec)[:8])}."
        )
    values = {str(key): value for key, value in (given or {}).items() if value not in (None, "") or key not in spec}
    level = {key: {"type": "raw"} if "dict" in (own["type"], own.get("elements")) else own for key, own in spec.items()}
    result = ArgumentSpecValidator(level).validate(values)
    if not result.error_messages:
        return dict(result.validated_parameters)
    for key in sorted(result.unsupported_parameters):
        raise errors.unknown_name(f"key in {what}:", key, spec)
    for key, own in spec.items():
        if "choices" in own and values.get(key, own["default"]) not in own["choices"]:
            raise errors.unknown_name(f"{key} in {what}:", values[key], own["choices"])
    raise errors.InputError(f"{what} is not valid: {result.error_messages[0]}. Its keys are {', '.join(spec)}.")


def _items(policy: options.Params, key: str) -> Iterator[Tuple[str, Any, options.Params]]:
    """The place of each item of a list, the item as it was given, and its values. One may stand without the list."""
    given = policy[key] or []
    for index, item in enumerate(given if isinstance(given, list) else [given]):
        what = f"policy.{key}[{index}]"
        yield what, item or {}, _validated(item, POLICY_SPEC[key]["options"], what)


def _names(values: Optional[Sequence[Any]]) -> List[str]:
    return [name.strip() for value in values or () for name in str(value).split(",") if name.strip()]


def _check_id(name: str, what: str, custom: Sequence[policy_model.CustomCheck]) -> str:
    known = [*catalogue.every_check(), *(check.name for check in custom)]
    if name not in known:
        raise errors.unknown_name(f"check in {what}:", name, known)
    return name


def _limits(check: check_contract.Check, given: Any) -> policy_model.Thresholds:
    what = f"policy.thresholds.{check.id}"
    if not check.limits:
        raise errors.InputError(
            f"{check.id} has no thresholds. Remove {what}; to silence the check use `skip` or `waivers`."
        )
    _validated(given, {name: {"type": "raw"} for name in check.limits}, what)
    limits = given_numbers.read_numbers(given or {}, what, nulls=True)
    for key, limit in limits.items():
        if limit is None and key not in ("warning", "critical"):
            raise errors.InputError(
                f"{what}.{key} is null. Give a number; only warning and critical can be turned off."
            )
        if limit is not None and limit > 1 and key in check.shares:
            raise errors.InputError(f"{what}.{key} is {limit:g}, but it is a share from 0 to 1. For 25% write 0.25.")
    if None not in (limits.get("warning"), limits.get("critical")) and limits["warning"] > limits["critical"]:
        raise errors.InputError(f"{what} has warning above critical. Swap them.")
    return limits


def _thresholds(given: Any) -> Dict[str, policy_model.Thresholds]:
    if given is None or given == {}:
        return {}
    checks = catalogue.every_check()
    _validated(given, {name: {"type": "dict"} for name in checks}, "policy.thresholds")
    return {name: _limits(checks[name], limits) for name, limits in given.items()}


def _unreachable_warnings(thresholds: Mapping[str, policy_model.Thresholds]) -> Iterator[str]:
    for name, limits in thresholds.items():
        warning, critical = limits.get("warning"), catalogue.every_check()[name].limits.get("critical")
        if "critical" not in limits and warning is not None and critical is not None and warning > critical:
            yield (
                f"policy.thresholds.{name}.warning is {warning:g}, which lies above the default `critical` of "
                f"{critical:g}, so the check is critical first. Set `critical` too."
            )


def _expectations(given: Any) -> policy_model.Expectations:
    values = _validated(given, POLICY_SPEC["expect"]["options"], "policy.expect")

    def least(key: str) -> Optional[int]:
        return (
            None if values[key] is None else int(given_numbers.read_numbers({key: values[key]}, "policy.expect")[key])
        )

    nodes, version = values["nodes"], values["version"]
    if version is not None and not isinstance(version, str):
        raise errors.InputError(
            f"policy.expect.version is the number {version}, which can lose a zero. Put it in quotes."
        )
    by_name = isinstance(nodes, (str, list)) and not str(nodes).isdecimal()
    items = _names([nodes] if isinstance(nodes, str) else nodes) if by_name else None
    host_names.host_patterns(items or ())  # a wrong hostlist fails here
    return policy_model.Expectations(
        node_count=None if by_name else least("nodes"),
        node_names=items,
        cpus=least("cpus"),
        gpus=least("gpus"),
        queues=None if values["queues"] is None else _names(values["queues"]),
        version=version,
        mounts=options.mount_points(_names(values["mounts"]), "policy.expect.mounts"),
    )


def _pattern(value: Any, what: str) -> Optional[Pattern[str]]:
    if isinstance(value, (bool, Mapping, list)):
        raise errors.InputError(
            f"{what} is {errors.excerpt(str(value))}, as YAML reads it. Give one pattern, in quotes."
        )
    try:
        return None if value in (None, "") else re.compile(str(value))
    except (re.error, OverflowError, RecursionError) as error:
        raise errors.InputError(f"{what} is not a regular expression: {error}. Write `.*` for any text.") from error


def _shown(value: Any) -> str:
    return (",".join(_names(value)) if isinstance(value, list) else str(value))[:80]


def _waivers(policy: options.Params, custom: Sequence[policy_model.CustomCheck]) -> Iterator[policy_model.Waiver]:
    """Without those that name something empty, as an inventory group may be. That must not widen a waiver."""
    node_count = 0
    for what, item, values in _items(policy, "waivers"):
        named = [key for key in _WAIVER_SUBJECTS if key in item]
        if not named:
            raise errors.InputError(f"{what} would waive everything. Give it a check, nodes, queues or a reason.")
        nodes = _names(values["nodes"])
        node_count += len(host_names.host_patterns(nodes))
        if node_count > host_names.MOST_GIVEN:
            raise errors.InputError(
                f"The waivers name more than {host_names.MOST_GIVEN:,} nodes. Use globs such as n*."
            )
        waiver = policy_model.Waiver(
            check=_check_id(values["check"], what, custom) if values["check"] else None,
            nodes=host_names.host_matcher(nodes) if nodes else None,
            node_items=nodes if host_names.ambiguous_items(nodes) else (),
            queues=_names(values["queues"]),
            reason=_pattern(values["reason"], f"{what}.reason"),
            expires_at=None if values["expires"] is None else dates.read_date(values["expires"], f"{what}.expires"),
            comment=values["comment"],
            subject=" and ".join(f"{key} {_shown(values[key])}" for key in named),
        )
        if all(getattr(waiver, key) for key in named):
            yield waiver


def _custom_checks(policy: options.Params) -> List[policy_model.CustomCheck]:
    checks: List[policy_model.CustomCheck] = []
    for what, _item, values in _items(policy, "custom"):
        if values["name"] in (*catalogue.every_check(), *(check.name for check in checks)):
            raise errors.InputError(f"{what} is called {values['name']}, as another check is. Rename it.")
        checks.append(
            policy_model.CustomCheck(**{**values, "message": values["message"] or f"{values['expression']} is false"})
        )
    return checks


def _argv(values: options.Params, what: str) -> List[str]:
    command = values["command"]
    if not isinstance(command, (str, list)) or (values["shell"] and isinstance(command, list)):
        raise errors.InputError(f"{what}.command is {errors.excerpt(str(command))}. Give one line of text, in quotes.")
    try:
        argv = (
            list(map(str, command))
            if isinstance(command, list)
            else ["/bin/sh", "-c", command]
            if values["shell"]
            else shlex.split(command)
        )
    except ValueError as error:
        raise errors.InputError(f"{what}.command can't be split into words: {error}. Check its quotes.") from error
    if not argv or "\0" in "".join(argv):
        raise errors.InputError(f"{what}.command is empty, or holds a NUL character. Give a program.")
    if isinstance(command, str) and not values["shell"] and {"|", "&&", "||", ";", ">", "<"}.intersection(argv):
        raise errors.InputError(f"{what}.command needs a shell. Set `shell: true`, or give its words as a list.")
    return argv


def _host_commands(policy: options.Params) -> List[policy_model.HostCommand]:
    commands: Dict[str, policy_model.HostCommand] = {}
    for what, _item, values in _items(policy, "host_commands"):
        if values["name"] in commands or len(commands) == _MOST_COMMANDS:
            raise errors.InputError(
                f"{what} is one too many. Give up to {_MOST_COMMANDS} commands, each with its own name."
            )
        if not 0 < values["timeout"] <= 86400:
            raise errors.InputError(f"{what}.timeout is {values['timeout']:g}. Give seconds, above 0 and up to 86400.")
        commands[values["name"]] = policy_model.HostCommand(
            values["name"], _argv(values, what), values["timeout"], values["severity"]
        )
    return list(commands.values())


def read_policy(given: Any) -> policy_model.Policy:
    policy = _validated(given, POLICY_SPEC, "policy")
    custom = _custom_checks(policy)
    thresholds = _thresholds(policy["thresholds"])
    return policy_model.Policy(
        notes=list(_unreachable_warnings(thresholds)),
        waivers=list(_waivers(policy, custom)),
        thresholds=thresholds,
        skip=frozenset(_check_id(name, "policy.skip", custom) for name in _names(policy["skip"])),
        expect=_expectations(policy["expect"]),
        custom=custom,
        host_commands=_host_commands(policy),
    )


def policy_option(params: options.Params) -> policy_model.Policy:
    """An ad hoc command can give a mapping only as text."""
    given = params["policy"]
    with contextlib.suppress(TypeError):  # `read_policy` then names the fault
        given = check_type_dict(given)
    return read_policy(given)
