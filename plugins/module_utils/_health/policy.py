"""The user's policy, validated."""

import re
from typing import Any, Dict, FrozenSet, List, Mapping, NamedTuple, Optional, Pattern, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._health.catalogue import every_check
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, excerpt, unknown_name
from ansible_collections.hpc.scheduler.plugins.module_utils._model.moments import read_date
from ansible_collections.hpc.scheduler.plugins.module_utils._model.patterns import Matcher, node_matcher
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.scaling import read_numbers

_WAIVER_SUBJECTS = ("check", "nodes", "queues", "reason")


class Waiver(NamedTuple):
    """Everything that it names must match."""

    check: Optional[str]
    nodes: Optional[Matcher]
    queues: Sequence[str]
    reason: Optional[Pattern[str]]
    expires_at: Optional[int]
    comment: Optional[str]


class Custom(NamedTuple):
    name: str
    expression: str
    severity: str
    message: str
    advice: str


class Policy(NamedTuple):
    thresholds: Mapping[str, Mapping[str, Optional[float]]]
    skip: FrozenSet[str]
    expect: Data
    waivers: Sequence[Waiver]
    custom: Sequence[Custom]


def _mapping(value: Any, what: str, keys: Sequence[str]) -> Mapping[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InputError(f"{what} is {excerpt(str(value))}. Give a mapping with any of {', '.join(keys[:8])}.")
    for key in value:
        if key not in keys:
            raise unknown_name(f"key in {what}:", key, keys)
    return value


def _list(value: Any, what: str) -> List[Any]:
    if value is None or isinstance(value, (str, Mapping)):
        return [value] if value else []
    if not isinstance(value, Sequence):
        raise InputError(f"{what} is {excerpt(str(value))}. Give a list.")
    return list(value)


def _words(value: Any, what: str) -> List[str]:
    return [word.strip() for item in _list(value, what) for word in str(item).split(",") if word.strip()]


def _check_id(name: Any, what: str, custom: Sequence[Custom]) -> str:
    known = [*every_check(), *(check.name for check in custom)]
    if name not in known:
        raise unknown_name(f"check in {what}:", name, known)
    return str(name)


def _thresholds(given: Any) -> Dict[str, Mapping[str, Optional[float]]]:
    checks = every_check() if given else {}
    thresholds: Dict[str, Mapping[str, Optional[float]]] = {}
    for name, values in _mapping(given, "policy.thresholds", list(checks)).items():
        what, defaults = f"policy.thresholds.{name}", checks[name].limits
        if not defaults:
            raise InputError(f"{name} has no thresholds. Remove {what}; to silence the check use `skip` or `waivers`.")
        limits = read_numbers(_mapping(values, what, list(defaults)), what, nulls=True)
        for key, limit in limits.items():
            if limit is None and key not in ("warning", "critical"):
                raise InputError(f"{what}.{key} is null. Give a number; only warning and critical can be turned off.")
            if limit is not None and limit > 1 and key in checks[name].shares:
                raise InputError(f"{what}.{key} is {limit:g}, but it is a share from 0 to 1. For 25% write 0.25.")
        if None not in (limits.get("warning"), limits.get("critical")) and limits["warning"] > limits["critical"]:
            raise InputError(f"{what} has warning above critical. Swap them.")
        thresholds[name] = limits
    return thresholds


def _expect(given: Any) -> Data:
    expect: Data = {}
    for key, value in _mapping(given, "policy.expect", ("nodes", "cpus", "gpus", "queues", "version")).items():
        what = f"policy.expect.{key}"
        if value is None:
            continue
        if key == "version":
            if not isinstance(value, str):
                raise InputError(f"{what} is the number {value}, which can lose a zero. Put it in quotes.")
            expect[key] = str(value)
        elif key == "queues":
            expect[key] = _words(value, what)
        elif key == "nodes" and isinstance(value, (str, Sequence)) and not str(value).isdecimal():
            expect[key] = hostlists.expand(",".join(map(str, _list(value, what))))
        else:
            expect[key] = int(read_numbers({key: value}, "policy.expect")[key])
    return expect


def _pattern(value: Any, what: str) -> Optional[Pattern[str]]:
    if isinstance(value, (bool, Mapping, list)):
        raise InputError(f"{what} is {excerpt(str(value))}, as YAML reads it. Give one pattern, in quotes.")
    try:
        return None if value in (None, "") else re.compile(str(value))
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{what} is not a regular expression: {error}. Write `.*` for any text.") from error


def _waiver(given: Any, what: str, custom: Sequence[Custom]) -> Optional[Waiver]:
    """None where something that it names is empty, as an inventory group may be. That must not widen it."""
    fields = _mapping(given, what, (*_WAIVER_SUBJECTS, "expires", "comment"))
    named = [key for key in _WAIVER_SUBJECTS if key in fields]
    if not named:
        raise InputError(f"{what} would waive everything. Give it a check, nodes, queues or a reason.")
    nodes = _words(fields.get("nodes"), f"{what}.nodes")
    waiver = Waiver(
        _check_id(fields["check"], what, custom) if fields.get("check") else None,
        node_matcher(nodes) if nodes else None,
        _words(fields.get("queues"), f"{what}.queues"),
        _pattern(fields.get("reason"), f"{what}.reason"),
        read_date(fields["expires"], f"{what}.expires") if fields.get("expires") not in (None, "") else None,
        str(fields["comment"]) if fields.get("comment") else None,
    )
    return waiver if all(getattr(waiver, key) for key in named) else None


def _custom(given: Any) -> List[Custom]:
    checks: List[Custom] = []
    for index, item in enumerate(_list(given, "policy.custom")):
        what = f"policy.custom[{index}]"
        fields = {key: str(value) for key, value in _mapping(item, what, Custom._fields).items() if value}
        for key in ("name", "expression"):
            if key not in fields:
                raise InputError(f"{what} has no {key}. A custom check needs a name and an expression.")
        if fields["name"] in (*every_check(), *(check.name for check in checks)):
            raise InputError(f"{what} is called {fields['name']}, as another check is. Rename it.")
        defaults = {"severity": "warning", "message": f"{fields['expression']} is false", "advice": ""}
        checks.append(Custom(**{**defaults, **fields}))
        if checks[-1].severity not in ("warning", "critical"):
            raise unknown_name(f"severity in {what}:", checks[-1].severity, ("warning", "critical"))
    return checks


def read_policy(given: Any) -> Policy:
    fields = _mapping(given, "policy", Policy._fields)
    custom = _custom(fields.get("custom"))
    listed = _list(fields.get("waivers"), "policy.waivers")
    waivers = [_waiver(waiver, f"policy.waivers[{index}]", custom) for index, waiver in enumerate(listed)]
    return Policy(
        _thresholds(fields.get("thresholds")),
        frozenset(_check_id(name, "policy.skip", custom) for name in _words(fields.get("skip"), "policy.skip")),
        _expect(fields.get("expect")),
        [waiver for waiver in waivers if waiver],
        custom,
    )
