# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""One self-contained HTML page, without scripts."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import JOB_STATES, Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import duration
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.page_style import STYLE
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report, shown

_WORST_FIRST = ("down", "unknown", "drained", "draining", "reserved", "powered_down", "allocated", "mixed", "idle")
_MAP_AREA = 1100 * 330
_MAX_CELLS = 20000


def _text(value: Any) -> str:
    return html.escape(shown(value))


def _badge(status: str) -> str:
    return f'<span class="badge {_text(status)}">{_text(status)}</span>'


def _table(columns: Mapping[str, str], rows: Iterable[Sequence[str]]) -> str:
    """`columns` maps each heading to its class. Cells are HTML already."""

    def row(tag: str, cells: Iterable[str]) -> str:
        tags = (f'<{tag} class="{kind}">{cell}</{tag}>' for kind, cell in zip(columns.values(), cells, strict=True))
        return f"<tr>{''.join(tags)}</tr>"

    body = "\n".join(row("td", cells) for cells in rows)
    return f"<table>{row('th', columns)}\n{body}</table>" if body else ""


def _bar(parts: Mapping[str, int | None], whole: int | None) -> str:
    pieces = (
        f'<i class="{kind}" style="width:{100 * n / whole:.1f}%" title="{n} {kind.replace("_", " ")}"></i>'
        for kind, n in parts.items()
        if n and n > 0 and whole
    )
    return f'<div class="bar">{"".join(pieces)}</div>'


def _legend(labels: Mapping[str, str]) -> str:
    keys = (f'<span><i class="{kind}"></i>{_text(label)}</span>' for kind, label in labels.items())
    return f'<p class="legend">{"".join(keys)}</p>'


def _more(total: int, rows: Sequence[Any]) -> str:
    return f'<p class="soft">And {total - len(rows)} more.</p>' if total > len(rows) else ""


def _findings(report: Report) -> str:
    def row(status: str, finding: Data, note: Any) -> list[str]:
        told = f'{_text(finding["message"])}<div class="soft">{_text(note or "")}</div>'
        return [_badge(status), _text(finding["check"]), told]

    rows = [row(finding["status"], finding, finding["advice"]) for finding in report.findings()]
    rows += [row("waived", finding, finding["comment"]) for finding in report.health["waived"]]
    lists = "".join(
        f'<details class="soft"><summary>{len(checks)} {key}</summary>{_text(", ".join(checks))}</details>'
        for key in ("passed", "skipped")
        for checks in [report.health[key]]
        if checks
    )
    return (_table({"Status": "fit", "Check": "fit", "Finding and advice": ""}, rows) or "<p>None.</p>") + lists


def _node_map(nodes: Data) -> str:
    """A square for each node, the worst first. The snapshot names only those that need a person."""
    per_cell = math.ceil(nodes["total"] / _MAX_CELLS) or 1
    pitch = max(5, min(44, int(math.sqrt(_MAP_AREA * per_cell / (nodes["total"] or 1)))))
    cells = []
    for state in _WORST_FIRST:
        named = [
            f'<i class="{state}" title="{_text(name)}: {_text(group["reason"] or state)[:300]}">'
            f"{_text(name) if pitch > 40 and len(name) < 6 else ''}</i>"
            for group in nodes["unavailable"]
            if group["state"] == state and per_cell == 1
            for name in hostlists.members(group["hostlist"])
        ]
        cells += [*named, f'<i class="{state}"></i>' * (math.ceil(nodes["by_state"][state] / per_cell) - len(named))]
    gap = 1 + pitch // 12
    counts = {
        state: f"{n} {state.replace('_', ' ')}" for state in _WORST_FIRST for n in [nodes["by_state"][state]] if n
    }
    scale = f'<p class="soft">A square is {per_cell} nodes.</p>' if per_cell > 1 else ""
    return (
        f'<div class="map" style="--cell:{pitch - gap}px;--gap:{gap}px">{"".join(cells)}</div>{_legend(counts)}{scale}'
    )


def _nodes(nodes: Data) -> str:
    rows = [
        [
            _text(group["hostlist"][:120] + "..." * (len(group["hostlist"]) > 120)),
            _text(group["count"]),
            _badge(group["state"]),
            _text(group["reason"] or ""),
            _text(group["reason_by"] or ""),
        ]
        for group in nodes["unavailable"]
    ]
    columns = {"Unavailable": "", "Nodes": "number", "State": "fit", "Reason": "", "By": "fit"}
    return _node_map(nodes) + _table(columns, rows) + _more(nodes["unavailable_count"], rows)


def _queues(queues: Data) -> str:
    rows = []
    for name, queue in queues.items():
        slots, jobs = queue["slots"], queue["jobs"] or {}
        out = {kind: slots[kind] or 0 for kind in ("temp_disabled", "manual_intervention")}
        free = max(slots["available"] or 0, 0)
        # `used` also counts slots on nodes that are out of service.
        busy = slots["used"] if slots["available"] is None else (slots["total"] or 0) - free - sum(out.values())
        closed = [f"not {what}" for what in ("accepting", "scheduling") if queue[what] is False]
        rows.append(
            [
                f'{_text(name)} <span class="soft">{", ".join(closed)}</span>',
                _bar({"used": busy, "available": free, **out}, slots["total"]),
                f"{_text(slots['used'])} / {_text(slots['total'])}",
                *(_text(jobs.get(state)) for state in ("running", "queued", "held")),
                duration(queue["oldest_queued_s"]) if queue["oldest_queued_s"] else "",
            ]
        )
    numbers = dict.fromkeys(("Used", "Running", "Queued", "Held", "Longest wait"), "number")
    kinds = {"used": "in use", "available": "free", "temp_disabled": "out for now"}
    return _legend({**kinds, "manual_intervention": "needs a person"}) + _table(
        {"Queue": "", "Slots": "", **numbers}, rows
    )


def _job_states(jobs: Data) -> str:
    counts = {state: jobs["counts"][state] for state in JOB_STATES if jobs["counts"][state]}
    rows = ([state, _bar({state: n}, max(counts.values())), _text(n)] for state, n in counts.items())
    return _table({"State": "fit", "": "", "Jobs": "number"}, rows) or "<p>None.</p>"


def _pending_reasons(jobs: Data) -> str:
    rows = [[_text(row["reason"]), _text(row["count"]), _text(row["example"][:24])] for row in jobs["pending_reasons"]]
    table = _table({"Reason": "", "Jobs": "number", "Example": "fit"}, rows)
    return (table or "<p>None.</p>") + _more(jobs["pending_reasons_count"], rows)


def _node_totals(nodes: Data) -> str:
    devices = [(name, nodes[name]) for name in ("cpus", "gpus") if nodes[name]["total"]]
    uses = [f"{shown(use['used'])} of {use['total']} {name[:3].upper()}s in use" for name, use in devices]
    return ", ".join([f"{nodes['total']} in all", *uses])


def render(report: Report) -> str:
    facts = report.facts
    sections = [f'<section class="wide"><h2>Findings</h2>{_findings(report)}</section>']
    for heading, key, draw, width in (
        ("Nodes", "nodes", _nodes, "wide"),
        ("Queues", "queues", _queues, "wide"),
        ("Jobs", "jobs", _job_states, ""),
        ("Why jobs wait", "jobs", _pending_reasons, ""),
    ):
        if key in facts["gathered"]:
            cause = facts["errors"].get(key, {}).get("message", "")
            body = f'<p class="soft">Not known. {_text(cause)}</p>' if facts[key] is None else draw(facts[key])
            note = f" <small>{_text(_node_totals(facts[key]))}</small>" if key == "nodes" and facts[key] else ""
            sections.append(f'<section class="{width}"><h2>{heading}{note}</h2>{body}</section>')
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{_text(report.health["status"].upper())}: {_text(report.title)}</title>
<style>{STYLE}</style></head><body>
<header>{_badge(report.health["status"])}<div><h1>{_text(report.title)}</h1>
<div class="soft">{report.moment}. Checks: {_text(report.tally)}.</div></div></header>
<main>{"".join(sections)}</main></body></html>
"""
