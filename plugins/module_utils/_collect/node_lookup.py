# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""From names and globs to nodes, if possible without listing all."""

from typing import Dict, List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import HostIndex, fits, spellings
from ansible_collections.hpc.scheduler.plugins.module_utils._model.patterns import is_glob
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Node, Query
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import node_index


def _among(nodes: Sequence[Node], patterns: Sequence[str]) -> Dict[str, List[Node]]:
    """A machine's name also stands for its parts."""
    index = node_index(nodes)
    parts = HostIndex((node.host, node) for node in nodes if node.host)
    found = {}
    for pattern in patterns:
        node = index.find([pattern])
        if node or not is_glob(pattern):
            found[pattern] = [*filter(None, [node]), *parts.closest(pattern)]
        else:
            found[pattern] = [each for each in nodes if fits(each.name, pattern) or fits(each.host or "", pattern)]
    return found


def find_nodes(reader: Reader, patterns: Sequence[str]) -> Dict[str, List[Node]]:
    """The nodes of each pattern. One that matches none has an empty list."""
    if not any(map(is_glob, patterns)):
        names = spellings(patterns)
        found = _among(reader.named_nodes(names) if names else [], patterns)
        if all(found.values()):
            return found
    # A scheduler finds a name only as it spells it itself.
    return _among(reader.nodes(Query()), patterns)
