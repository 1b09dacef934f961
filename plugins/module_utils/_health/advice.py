# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The commands that advice tells people to type, in their scheduler's words and with the real names."""

import shlex
from typing import List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry
from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers import registry

_MOST_NAMES = 5
_LONGEST_HOSTLIST = 60
_NODE_PURPOSES = ("drain_nodes", "resume_nodes")


def _node_words(scheduler: entry.Scheduler, purpose: str, given: Sequence[str]) -> List[str]:
    names = hostlists.expand(",".join(given))
    if scheduler.folds_nodes:
        folded = hostlists.fold(names)
        return [folded if len(folded) <= _LONGEST_HOSTLIST else hostlists.fold(names[:_MOST_NAMES])]
    return [(scheduler.instances_of if purpose in _NODE_PURPOSES else "{}").format(name) for name in names]


def command(kind: Optional[str], purpose: str, names: Sequence[str] = ()) -> Optional[str]:
    """For the first few names, or hostlists where the purpose ends in `nodes`. None where there is no such command."""
    scheduler = registry.SCHEDULERS.get(kind or "")
    template = scheduler.commands.get(purpose) if scheduler else None
    if not scheduler or not template or ("{" in template and not names):
        return None
    words = _node_words(scheduler, purpose, names) if purpose.endswith("nodes") else names
    words = words[: _MOST_NAMES if purpose.endswith(("nodes", "_jobs")) else 1]
    if any(word.startswith("-") or "`" in word for word in words):
        return None
    return template.format(" ".join(map(shlex.quote, words)))
