# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The user's own checks: JMESPath expressions that must be true of the facts."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import Evidence, Finding, Unknown
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError, excerpt, unknown_name
from ansible_collections.hpc.scheduler.plugins.module_utils._model.policy import CustomCheck

try:
    import jmespath
    from jmespath.exceptions import JMESPathError
    from jmespath.functions import Functions
    from jmespath.visitor import TreeInterpreter

    HAS_JMESPATH = True
except ImportError:
    HAS_JMESPATH = False

_Tree = Mapping[str, Any]


def _nodes(tree: Any) -> Iterator[_Tree]:
    if isinstance(tree, Mapping):
        yield tree
        for child in tree["children"]:
            yield from _nodes(child)


def parse(custom: CustomCheck) -> _Tree:
    if not HAS_JMESPATH:
        raise InputError("Custom checks need jmespath on the Ansible controller. Run `pip install jmespath`.")
    try:
        tree: _Tree = jmespath.compile(custom.expression).parsed
    except (JMESPathError, RecursionError) as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise InputError(
            f"The expression of {custom.name}, {excerpt(custom.expression)}, is not JMESPath: {cause}. "
            "Numbers go in backticks, as in nodes.total >= `4`."
        ) from error
    for node in _nodes(tree):
        if node["type"] == "function_expression" and node["value"] not in Functions.FUNCTION_TABLE:
            raise unknown_name(f"function in {custom.name}:", node["value"], Functions.FUNCTION_TABLE)
    return tree


def _null_is_expected(tree: _Tree) -> set[int]:
    """The fields whose null the expression itself deals with: in not_null(), before ||, or in a filter's equality."""
    operands: list[_Tree] = []
    for node in _nodes(tree):
        if node["type"] == "function_expression" and node["value"] == "not_null":
            operands += node["children"]
        elif node["type"] == "or_expression":
            operands.append(node["children"][0])
        elif node["type"] == "comparator" and any(child.get("value", 0) is None for child in node["children"]):
            operands += node["children"]
        elif node["type"] == "filter_projection":
            tests = [test for test in _nodes(node["children"][2]) if test["type"] == "comparator"]
            operands += [child for test in tests if test["value"] in ("eq", "ne") for child in test["children"]]
    return {id(node) for operand in operands if operand["type"] != "comparator" for node in _nodes(operand)}


def _is_cut(record: Mapping[str, Any], key: str) -> bool:
    """Whether `max_items` has shortened this value. A figure beside it has the full length."""
    value = record[key]
    if key == "hostlist" and isinstance(value, str) and len(value) > 50:
        return len(hostlists.expand(value)) < (
            record.get("count") or record.get("total") or record.get("node_count") or 0
        )
    if key == "ids" and isinstance(value, list):  # one id may stand for a range of tasks
        return len(value) < (record.get("count") or 0) and not any(set("-,") & set(each) for each in value)
    return isinstance(value, list) and len(value) < (record.get(f"{key}_count") or 0)


def _evaluate(tree: Any, facts: Mapping[str, Any]) -> Any:
    """JMESPath takes a missing key for null, so that `typo != `0`` would be true."""
    tolerant = _null_is_expected(tree)

    class Strict(TreeInterpreter):
        def visit_field(self, node: _Tree, value: Any) -> Any:
            key = node["value"]
            if not isinstance(value, Mapping) or key not in value:
                nearest = difflib.get_close_matches(key, list(value) if isinstance(value, Mapping) else [], n=1)
                raise Unknown(f"{key!r} matches nothing." + (f" Did you mean {nearest[0]!r}?" if nearest else ""))
            if value[key] is None and id(node) not in tolerant:
                raise Unknown(f"{key!r} is null. If that is to be expected, give a default with not_null().")
            if _is_cut(value, key):
                raise Unknown(f"{key!r} is cut short. Gather with `max_items: 0`.")
            return value[key]

    return Strict().visit(tree, facts)


def judge_custom(custom: CustomCheck, evidence: Evidence) -> Iterator[Finding]:
    try:
        holds = _evaluate(parse(custom), evidence.facts)
    except (JMESPathError, TypeError) as error:
        raise Unknown(f"{excerpt(custom.expression)} can't be applied to these facts: {str(error)[:200]}") from error
    if not isinstance(holds, bool):
        raise Unknown(f"{excerpt(custom.expression)} gives {excerpt(str(holds))}, not true or false.")
    if not holds:
        yield Finding(custom.severity, custom.message, custom.advice, False)
