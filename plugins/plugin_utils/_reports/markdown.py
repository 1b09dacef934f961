# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The summary for a CI job's page."""

import re
from collections.abc import Sequence
from typing import Any

from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict_text import state_lines
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report, shown
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.rule_tables import rule_tables

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def _text(value: Any) -> str:
    marks = r"[<>&\\`\[\]|~#$@]|\b_|_\b|:(?=\S)|(?<=www)\." + (r"|\*" if str(value).count("*") > 1 else "")
    return re.sub(marks, lambda mark: _ENTITIES.get(mark[0], "\\" + mark[0]), shown(value))


def _table(heading: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[str]:
    lines = [columns, ["---"] * len(columns), *([_text(cell) for cell in row] for row in rows)]
    return ["", f"### {heading}", "", *(f"| {' | '.join(line)} |" for line in lines)] if rows else []


def render(report: Report) -> str:
    findings = [[row["status"], row["check"], row["message"], row["advice"]] for row in report.findings()]
    waived = [[row["check"], row["message"], row["comment"] or ""] for row in report.health["waived"]]
    queues = [
        [
            name,
            queue["slots"]["total"],
            queue["slots"]["used"],
            queue["slots"]["available"],
            jobs.get("running"),
            jobs.get("queued"),
        ]
        for name, queue in (report.facts.get("queues") or {}).items()
        for jobs in [queue["jobs"] or {}]
    ]
    lines = [
        f"## {report.health['status'].upper()}: {_text(report.title)}",
        "",
        f"{report.moment}. Checks: {report.tally}.",
        "",
        *_table("Changes", ("Change", "Subject", "What"), report.news())[1:],
        *([""] if report.news() else []),
        *(f"- {subject.capitalize()}: {_text(counts)}" for subject, counts in state_lines(report.facts).items()),
        *(f"- Note: {_text(note)}" for note in report.health["notes"]),
        *_table("Findings", ("Status", "Check", "Finding", "Advice"), findings),
        *_table("Waived", ("Check", "Finding", "Comment"), waived),
        *_table("Queues", ("Queue", "Slots", "Used", "Available", "Running", "Queued"), queues),
    ]
    for table in rule_tables(report.facts):
        lines += _table(
            table.heading, table.columns, [[f"{row.name} {row.detail}", *row.figures] for row in table.rows]
        )
        lines += ["", f"And {table.total - len(table.rows)} more."] if table.total > len(table.rows) else []
    return "\n".join(lines) + "\n"
