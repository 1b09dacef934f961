"""Matches host names to node names, where either may be short or fully qualified."""

from typing import Dict, Iterable, List, Optional, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Node


def short(name: str) -> str:
    return name.split(".")[0].lower()


def same_host(one: str, other: str) -> bool:
    return one.lower() == other.lower() or (short(one) == short(other) and ("." not in one or "." not in other))


def spellings(names: Iterable[str]) -> List[str]:
    """What to ask a scheduler for. A name that could pass for an option or a list is no node's."""
    plain = [name for name in names if name[:1].isalnum() and not any(mark in name for mark in ", \t\n\0")]
    return list(dict.fromkeys(form for name in plain for form in (name, name.split(".")[0])))


class NodeIndex:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self._by_short: Dict[str, List[Node]] = {}
        for node in nodes:
            self._by_short.setdefault(short(node.name), []).append(node)

    def find(self, names: Sequence[str]) -> Optional[Node]:
        """The node of a host with these names, the most exact first. An ambiguous short name finds none."""
        for name in names:
            alike = [node for node in self._by_short.get(short(name), ()) if same_host(node.name, name)]
            exact = [node for node in alike if node.name == name]
            if len(exact or alike) == 1:
                return (exact or alike)[0]
        return None
