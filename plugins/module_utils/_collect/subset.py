# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""`gather_subset`, read as `setup` reads it."""

from typing import Sequence, Set

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import gathering, sections
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors


def read_subset(asked: Sequence[str]) -> gathering.Subset:
    groups = {
        "all": {section.name for section in sections.SECTIONS},
        "min": {section.name for section in sections.SECTIONS if section.in_min},
        **{section.name: {section.name} for section in sections.SECTIONS},
    }
    named: Set[str] = set()
    for word in asked:
        if word.replace("!", "", word.startswith("!")) not in groups:
            raise errors.unknown_name("gather_subset", word.lstrip("!"), groups)
        named |= groups.get(word, set())
    if not named and "!all" not in asked:
        named = {section.name for section in sections.SECTIONS if section.in_default}
    named |= groups["min"]
    if "!min" in asked:
        named -= groups["min"] - {"scheduler", *asked}
    refused = frozenset(name for name in groups["all"] if f"!{name}" in asked) - {"scheduler"}
    if "!scheduler" in asked and named - refused == {"scheduler", "host"}:
        return gathering.Subset(sections=frozenset(["host"]), refused=refused)
    return gathering.Subset(sections=frozenset(named - refused), refused=refused)
