# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The forms of a health report."""

import json
from collections.abc import Callable

from ansible_collections.hpc.scheduler.plugins.module_utils._model.secrets import masked_text
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports import junit, markdown, page, prometheus, text
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports.report import Report

RENDERERS: dict[str, Callable[[Report], str]] = {
    "text": text.render,
    "junit": junit.render,
    "json": lambda report: masked_text(json.dumps(report._asdict(), indent=2, sort_keys=True)) + "\n",
    "markdown": markdown.render,
    "prometheus": prometheus.render,
    "html": page.render,
}
EXTENSIONS = {"junit": "xml", "json": "json", "markdown": "md", "prometheus": "prom", "html": "html"}
