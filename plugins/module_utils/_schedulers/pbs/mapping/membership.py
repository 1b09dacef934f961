# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which nodes serve which queues. No node lists its queues, so a queue takes every node unless it is narrowed."""

import re
from typing import List, Mapping, NamedTuple, Sequence, Set, Tuple

from ansible_collections.hpc.scheduler.plugins.module_utils._model import host_names
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.formats import stanzas
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs.mapping import nodes as node_mapping, server

_Wants = List[Tuple[str, str]]  # a node's attributes, each with a word that it must hold


class _Rule(NamedTuple):
    queue: str
    partition: str
    choices: Sequence[_Wants]  # a node must meet one of them


def _choices(queue: stanzas.Fields) -> List[_Wants]:
    """Amounts, such as ncpus and mem, choose no nodes."""
    chunk = [
        (key.replace("default_chunk", "resources_available", 1), word)
        for key, value in queue.items()
        if key.startswith("default_chunk.") and value[:1].isalpha() and value.lower() != "false"
        for word in node_mapping.words_of(value)
    ]
    specs = re.split(r"[+|]", queue.get("resources_default.neednodes", "").partition("#")[0])
    return [
        chunk + [("properties", word) for word in spec.split(":") if word[:1].isalpha() and "=" not in word]
        for spec in specs
    ]


def _offers(name: str, node: stanzas.Fields, key: str, word: str) -> bool:
    own = node.get(key, "")
    return (
        own == node_mapping.VARIOUS
        or word.lower() in node_mapping.words_of(own.lower())
        or host_names.same_host(word, name)
    )


class Membership:
    def __init__(self, queues: Mapping[str, stanzas.Fields]) -> None:
        self._reservations = [name for name in queues if server.queue_kind(name, queues[name]) == "reservation"]
        execution = [name for name in queues if server.queue_kind(name, queues[name]) == "execution"]
        self._with_own_nodes = [name for name in execution if queues[name].get("hasnodes") == "True"]
        self._rules = [
            _Rule(queue=name, partition=server.partition_of(queues[name]), choices=_choices(queues[name]))
            for name in execution
            if name not in self._with_own_nodes
        ]
        self._guessed = {*self._with_own_nodes, *(rule.queue for rule in self._rules if all(rule.choices))}
        self._has_partitions = any(server.partition_of(queues[name]) != server.DEFAULT_PARTITION for name in execution)

    @property
    def is_narrowed(self) -> bool:
        return bool(self._guessed) or self._has_partitions

    def of(self, name: str, node: stanzas.Fields) -> Sequence[str]:
        serves = node_mapping.words_of(node.get("queue"))
        if serves in ([], [node_mapping.VARIOUS]):
            serves = self._with_own_nodes * len(serves) + [
                rule.queue
                for rule in self._rules
                if server.partition_of(node) in (rule.partition, node_mapping.VARIOUS)
                and any(all(_offers(name, node, *want) for want in wants) for wants in rule.choices)
            ]
        reserved = [resv.partition(".")[0] for resv in node_mapping.words_of(node.get("resv"))]
        return serves + [queue for queue in self._reservations if queue in reserved]

    def unseen(self, nodes: Mapping[str, stanzas.Fields], privileged: bool) -> Set[str]:
        """The queues whose nodes can't be told. A default that no node meets proves nothing: it may be ignored."""
        if not nodes:
            return set()
        unseen = self._guessed.difference(*(self.of(name, fields) for name, fields in nodes.items()))
        # OpenPBS 23.06 shows a node's partition only to operators and managers.
        if self._has_partitions and not privileged and not any("partition" in fields for fields in nodes.values()):
            unseen.update(rule.queue for rule in self._rules)
        return unseen
