# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""From names, hostlists and globs to nodes, if possible without listing all."""

from typing import Dict, List, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import host_names, patterns, records
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import nodes as node_summary


def among(nodes: Sequence[records.Node], given: Sequence[str]) -> Dict[str, List[records.Node]]:
    """The nodes of each name or glob in `given`. A machine's name also stands for its parts."""
    index = node_summary.node_index(nodes)
    parts = host_names.HostIndex((node.host, node) for node in nodes if node.host)
    found = {}
    for pattern in host_names.host_patterns(given, (node.name for node in nodes)):
        node = index.find([pattern])
        if node or not patterns.is_glob(pattern):
            found[pattern] = [*filter(None, [node]), *parts.closest(pattern)]
        else:
            found[pattern] = [
                each
                for each in nodes
                if host_names.fits(each.name, pattern) or host_names.fits(each.host or "", pattern)
            ]
    return found


def find_nodes(reader: readers.Reader, given: Sequence[str]) -> Dict[str, List[records.Node]]:
    """As `among`, of all nodes. A name or glob that matches none has an empty list."""
    expanded = host_names.host_patterns(given)
    if not any(map(patterns.is_glob, expanded)) and not host_names.ambiguous_items(given):
        names = host_names.spellings(expanded)
        found = among(reader.named_nodes(names) if names else [], given)
        if all(found.values()):
            return found
    # A scheduler finds a name only as it spells it itself.
    return among(reader.nodes(records.Query()), given)
