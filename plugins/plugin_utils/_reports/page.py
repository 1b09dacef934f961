# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""One self-contained HTML page, without scripts. Its layout is page.html.j2, and its style page.css."""

import functools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import jinja2
from markupsafe import Markup, escape

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.check import node_group
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict_text import told_job_counts
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    NodesSection,
    QueueFacts,
    SlotFacts,
    UnavailableNodes,
    UseFacts,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import duration, moment
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.html_templates import html_template
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report, shown
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.rule_tables import rule_tables

_WORST_FIRST = ("down", "unknown", "drained", "draining", "reserved", "powered_down", "allocated", "mixed", "idle")
_MAP_AREA = 1100 * 330
_MAX_CELLS = 20000


class _Cells(NamedTuple):
    """The squares of one state. The snapshot names only the nodes that need a person."""

    state: str
    nodes: int
    named: list[tuple[str, str]]  # each with its reason
    unnamed: int


class _NodeMap(NamedTuple):
    """A square for each node, the worst first."""

    nodes_per_cell: int
    pitch: int
    cells: list[_Cells]


def _node_map(nodes: NodesSection) -> _NodeMap:
    per_cell = math.ceil(nodes["total"] / _MAX_CELLS) or 1

    def cells() -> Iterator[_Cells]:
        for state in filter(nodes["by_state"].get, _WORST_FIRST):
            named = [
                (name, group["reason"] or state)
                for group in nodes["unavailable"]
                if group["state"] == state and per_cell == 1
                for name in hostlists.expand(group["hostlist"])
            ]
            count = nodes["by_state"][state]
            yield _Cells(state=state, nodes=count, named=named, unnamed=math.ceil(count / per_cell) - len(named))

    pitch = max(5, min(44, int(math.sqrt(_MAP_AREA * per_cell / (nodes["total"] or 1)))))
    return _NodeMap(nodes_per_cell=per_cell, pitch=pitch, cells=list(cells()))


def _slot_shares(slots: SlotFacts) -> dict[str, int | None]:
    out = {"temp_disabled": slots["temp_disabled"] or 0, "manual_intervention": slots["manual_intervention"] or 0}
    free = max(slots["available"] or 0, 0)
    # `used` also counts slots on nodes that are out of service.
    busy = slots["used"] if slots["available"] is None else (slots["total"] or 0) - free - sum(out.values())
    return {"used": busy, "available": free, **out}


def _fuller(queue: QueueFacts) -> tuple[str, UseFacts, dict[str, int | None]]:
    """Its CPUs or its GPUs. What nodes that are out of service have is known only of the CPUs."""
    slots, gpus = queue["slots"], queue["gpus"]
    total, used = gpus["total"] or 0, gpus["used"] or 0
    if used * (slots["total"] or 0) <= (slots["used"] or 0) * total:
        return "CPUs", UseFacts(total=slots["total"], used=slots["used"]), _slot_shares(slots)
    is_all_in_service = not (slots["temp_disabled"] or slots["manual_intervention"])
    return "GPUs", gpus, {"used": used, "available": (total - used) * is_all_in_service}


def _out_since(group: UnavailableNodes) -> str:
    since_at = node_group(group).since_at
    return moment(since_at) if since_at else ""


def _commands_as_code(advice: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(shown(advice))))


@functools.cache
def _template() -> jinja2.Template:
    return html_template(
        "page.html.j2",
        commands_as_code=_commands_as_code,
        duration=duration,
        job_counts=told_job_counts,
        node_map=_node_map,
        fuller=_fuller,
        out_since=_out_since,
    )


def render(report: Report) -> str:
    return _template().render(report=report, facts=report.facts, health=report.health, rules=rule_tables(report.facts))
