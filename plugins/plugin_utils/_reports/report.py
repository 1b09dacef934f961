# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What every renderer starts from."""

import time
from typing import Any, NamedTuple, cast

from ansible_collections.hpc.scheduler.plugins.module_utils._health import verdict_text
from ansible_collections.hpc.scheduler.plugins.module_utils._health.verdict import cluster_title
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import FindingFacts, Snapshot, Verdict
from ansible_collections.hpc.scheduler.plugins.module_utils._model.wording import one_line

_NOT_COMPARED = (
    "They can't be compared, because one side lacks them, is cut short by `max_items` or has another backend."
)
_MOST_CHANGES = 10
_MOVES = (
    ("nodes", "out", "went out of service"),
    ("nodes", "back", "came back"),
    ("queues", "out", "stopped taking or starting jobs"),
    ("queues", "back", "opened again"),
)


def utc(moment: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(moment))


def shown(value: Any) -> str:
    return "?" if value is None else one_line(value)


def _change(row: Data) -> str:
    if row["setting"] is None:
        detail = row["new"] or row["old"]
        sentence = f"{row['name']} {'is new' if row['new'] else 'is gone'}"
        return f"{sentence}." if detail == "present" else f"{sentence} ({detail[:200]})."
    old, new = (
        "unset" if value is None else utc(value) if row["setting"].endswith("_at") else one_line(value)[:200]
        for value in (row["old"], row["new"])
    )
    return f"{' of '.join(filter(None, (row['setting'], row['name'])))} went from {old} to {new}."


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
        return utc(self.facts["collected_at"])

    @property
    def tally(self) -> str:
        return verdict_text.tally(self.health)

    @property
    def changes(self) -> Data | None:
        """The changes since the baseline, or None without a baseline."""
        return cast(Data, self.health).get("changes")

    def findings(self) -> list[FindingFacts]:
        return verdict_text.causes(self.health)

    def news(self) -> list[tuple[str, str, str]]:
        """What has changed since the baseline: for each a label, a subject and a sentence."""
        changes = self.changes
        if not changes:
            return []
        if changes["since_at"] is None:
            return [("first", "baseline", "There is no earlier report to compare with.")]
        rows = [
            (label, row["check"], row["message"])
            for label in ("new", "gone")
            for row in verdict_text.causes({**self.health, "findings": changes[label]})
        ]
        for subject, label, predicate in _MOVES:
            names = changes[f"{subject}_{label}"]
            rows += (
                [(label, subject, f"{names if subject == 'nodes' else ', '.join(names)} {predicate}.")] if names else []
            )
        for subject in ("config", "queues", "limits", "reservations"):
            found = changes.get(subject) or []
            rows += [("changed", subject, _change(row)) for row in found[:_MOST_CHANGES]]
            rest = len(found) - _MOST_CHANGES
            rows += [("changed", subject, f"And {rest} more, which the JSON report has.")] * (rest > 0)
        rows += [("unknown", subject, _NOT_COMPARED) for subject in changes.get("unknown", ())]
        return rows or [("same", "baseline", f"Nothing has changed since {utc(changes['since_at'])}.")]
