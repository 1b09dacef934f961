# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The summary for a terminal."""

import textwrap

from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report, one_line

_WIDTH = 100


def render(report: Report) -> str:
    rows = [(row["status"].upper(), row["check"], row["message"], row["advice"]) for row in report.findings()]
    rows += [("waived", row["check"], row["message"], "") for row in report.health["waived"]]
    rows += [("note", "policy", note, "") for note in report.health.get("notes", ())]
    rows += [("", subject, counts, "") for subject, counts in report.counts().items()]
    column = max((len(one_line(row[1])) for row in rows), default=0)
    lines = [f"{report.health['status'].upper():<8}  {report.title}: {report.tally}"]
    for status, check, message, advice in rows:
        lead = f"{status:<8}  {one_line(check):<{column}}  "
        width = max(_WIDTH - len(lead), 40)
        body = textwrap.wrap(one_line(message), width, max_lines=4, break_on_hyphens=False)
        body += textwrap.wrap(f"-> {one_line(advice)}", width, subsequent_indent="   ") if advice else []
        lines += [(" " * len(lead) if index else lead) + line for index, line in enumerate(body)]
    return "\n".join(lines) + "\n"
