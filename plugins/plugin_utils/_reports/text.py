# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The summary for a terminal."""

from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict_text import text_lines
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report


def render(report: Report) -> str:
    news = [(label, subject, sentence, "") for label, subject, sentence in report.news()]
    return "\n".join(text_lines(report.title, report.facts, report.health, news)) + "\n"
