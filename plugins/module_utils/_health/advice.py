# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The commands that advice tells people to type, in their scheduler's words and with the real names."""

import shlex
from typing import List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check, entry
from ansible_collections.hpc.scheduler.plugins.module_utils._health import node_advice
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists, records, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry

_MOST_NAMES = 5
_LONGEST_HOSTLIST = 60


def _node_words(scheduler: entry.Scheduler, given: Sequence[str]) -> List[str]:
    names = hostlists.expand(",".join(given))
    if scheduler.folds_nodes:
        folded = hostlists.fold(names)
        return [folded if len(folded) <= _LONGEST_HOSTLIST else hostlists.fold(names[:_MOST_NAMES])]
    return names


class Advisor(check.Advisor):
    def __init__(self, facts: snapshot.Snapshot) -> None:
        self._facts = facts
        self._scheduler = registry.SCHEDULERS.get(facts["scheduler"]["type"] or "")

    def _opens_drained_nodes(self, queue: str) -> bool:
        """Where a node is drained by closing its queues, opening a queue everywhere can lift somebody's drain."""
        nodes, own = self._facts.get("nodes"), (self._facts.get("queues") or {}).get(queue)
        if not nodes or nodes["by_condition"] is None or not own or not own["nodes_by_state"]:
            return True
        drained = own["nodes_by_state"]["drained"] + own["nodes_by_state"]["draining"]
        return "marked" in nodes["by_condition"] or 0 < drained < (own["node_count"] or 0)

    def command(self, purpose: str, names: Sequence[str]) -> Optional[str]:
        scheduler = self._scheduler
        template = scheduler.commands.get(purpose) if scheduler else None
        if not scheduler or not template or ("{" in template and not names):
            return None
        if purpose == "open_queue" and scheduler.drains_by_queue and self._opens_drained_nodes(names[0]):
            return None
        words = _node_words(scheduler, names) if purpose.endswith("nodes") else names
        words = words[: _MOST_NAMES if purpose.endswith(("nodes", "_jobs")) else 1]
        if any(word.startswith("-") or "`" in word for word in words):
            return None
        return template.format(" ".join(map(shlex.quote, words)))

    def return_nodes(self, groups: Sequence[records.NodeGroup], all_out: Sequence[records.NodeGroup]) -> str:
        return node_advice.return_nodes(self._scheduler, groups, all_out)

    def drain_nodes(self, names: Sequence[str]) -> str:
        nodes = self._facts.get("nodes")
        return node_advice.drain_nodes(self._scheduler, names, nodes["by_condition"] if nodes else None)
