"""`gather_subset`, read as `setup` reads it."""

from typing import FrozenSet, NamedTuple, Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import unknown_name

SECTIONS = ("scheduler", "diag", "config", "queues", "nodes", "jobs", "reservations", "node", "usage")
_DEFAULT = frozenset(SECTIONS) - {"usage"}
_MIN = frozenset(("scheduler", "node"))
_GROUPS = {"all": frozenset(SECTIONS), "min": _MIN, **{name: frozenset((name,)) for name in SECTIONS}}


class Subset(NamedTuple):
    sections: FrozenSet[str]
    refused: FrozenSet[str]  # excluded by name: not even read to complete another section


def read_subset(words: Sequence[str]) -> Subset:
    for word in words:
        if word.replace("!", "", word.startswith("!")) not in _GROUPS:
            raise unknown_name("gather_subset", word.lstrip("!"), _GROUPS)
    named: Set[str] = set()
    for word in words:
        named |= _GROUPS.get(word, frozenset())
    if not named and "!all" not in words:
        named |= _DEFAULT
    named |= _MIN
    if "!min" in words and "node" not in words:
        named.discard("node")
    refused = frozenset(word[1:] for word in words if word[1:] in SECTIONS and word[0] == "!") - {"scheduler"}
    return Subset(frozenset(named - refused), refused)
