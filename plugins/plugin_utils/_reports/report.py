# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What every renderer starts from."""

import re
import time
from typing import Any, NamedTuple

from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import cluster_title
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import FindingFacts, Snapshot, Verdict

_NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def one_line(value: Any) -> str:
    """Without what would steer a terminal or break XML."""
    return _NOT_TEXT.sub("\ufffd", " ".join(str(value).split()))


def shown(value: Any) -> str:
    return "?" if value is None else one_line(value)


class Report(NamedTuple):
    facts: Snapshot
    health: Verdict
    name: str  # tells clusters apart, and stays the same when one can't be asked its own

    @property
    def title(self) -> str:
        title = cluster_title(self.facts)
        if self.facts["scheduler"]["type"] is None:
            return one_line(self.name)
        return one_line(title if title.startswith(f"{self.name} ") else f"{self.name}: {title}")

    @property
    def moment(self) -> str:
        return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(self.facts["collected_at"]))

    @property
    def tally(self) -> str:
        health = self.health
        counts = {
            "findings": len(health["findings"]),
            "passed": len(health["passed"]),
            "waived": len(health["waived"]),
            "skipped": len(health["skipped"]),
        }
        return ", ".join(f"{count} {key.rstrip('s') if count == 1 else key}" for key, count in counts.items() if count)

    def findings(self) -> list[FindingFacts]:
        """For people: checks that are unknown for one cause share a row."""
        rows: dict[tuple[str, ...], list[FindingFacts]] = {}
        for finding in self.health["findings"]:
            own = "" if finding["status"] == "unknown" else finding["check"]
            rows.setdefault((finding["status"], finding["message"], own), []).append(finding)
        return [{**row[0], "check": f"{len(row)} checks"} if len(row) > 1 else row[0] for row in rows.values()]

    def counts(self) -> dict[str, str]:
        """A line for nodes and one for jobs."""
        nodes, jobs = self.facts.get("nodes"), self.facts.get("jobs")
        states = {"nodes": nodes["by_state"] if nodes else None, "jobs": jobs["counts"] if jobs else None}
        return {
            subject: ", ".join(f"{n} {state}" for state, n in counts.items() if n and state != "total") or "none"
            for subject, counts in states.items()
            if counts
        }
