# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of the playbook usage_report."""

import json

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.plugin_utils._cluster_action import ClusterAction
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import plain
from ansible_collections.hpc.scheduler.plugins.plugin_utils._report_folder import ReportFolder, file_stem
from ansible_collections.hpc.scheduler.plugins.plugin_utils._reports import usage_csv, usage_page


def _days(usage: Data) -> str:
    start, end = usage["start_time"], usage["end_time"]
    is_a_month = start[8:19] == end[8:19] == "01T00:00:00" and usage["end_at"] - usage["start_at"] < 32 * 86400
    return str(start[:7]) if is_a_month else f"{start[:10]}-to-{end[:10]}"


class ActionModule(ClusterAction):
    def _sum(self) -> Data:
        """The sums are registered as JSON text, because Ansible is slow with thousands of values."""
        usage = self._call()
        if usage.get("failed"):
            return usage
        told: Data = {key: usage.pop(key) for key in ("ansible_facts", "deprecations") if key in usage}
        warnings = usage.pop("warnings", [])
        return {**told, "warnings": warnings, "cluster": usage["cluster"], "sums": json.dumps(plain(usage))}

    def _cluster_name(self, own: str | None) -> str:
        """The query host stands in for a name that is missing, a default, or that of another cluster too."""
        speakers = (self.variables["hostvars"][host] for host in self.variables["facts_grouping"]["query_hosts"])
        names = [each.get("usage_report_answer", {}).get("cluster") for each in speakers]
        return str(own) if own not in (None, "default") and names.count(own) == 1 else self.query_host

    def _write(self) -> Data:
        usage = json.loads(self.variables["usage_report_answer"]["sums"])
        cluster, folder = self._cluster_name(usage["cluster"]), ReportFolder(self.variable("usage_report_dir") or ".")
        stem = file_stem(str(self.variable("usage_report_name") or f"usage-{cluster}-{_days(usage)}"))
        files = {f"{stem}.csv": usage_csv.render(usage), f"{stem}.html": usage_page.render(usage, cluster)}
        try:
            changed = not folder.holds(files)
            if changed and not self._task.check_mode:
                with folder.locked():
                    folder.replace(files)
        except OSError as failure:
            raise InputError(f"The report can't be written to {folder.path}: {failure.strerror}.") from None
        table, page = ("not written" if self._task.check_mode else folder.path / name for name in files)
        return {"changed": changed, "lines": [f"{usage['total']['jobs']} jobs: {table}", f"Charts: {page}"]}
