# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What drains and resumes nodes: it runs a scheduler's plans, and knows what could undo a drain there."""

import abc
from typing import Dict, Mapping, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import plans, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records


class Drainer(abc.ABC):
    """Its commands may do a part of their work, or refuse without failing. Only a new reading tells what they did."""

    response_s: float = 0  # how long a healthy node may show as not responding after a resume
    can_hold = False  # whether it can keep all jobs but a test job off a node that is in service

    def __init__(self, reader: readers.Reader) -> None:
        self.reader = reader
        self.source = reader.source

    @abc.abstractmethod
    def run(self, steps: Sequence[plans.Step]) -> None:
        """It stops at the first step that fails."""

    def require_known_owners(self, nodes: Sequence[records.Node]) -> None:  # noqa: B027 (most always tell)
        """Raises where this host can't see whose the drains of these nodes are."""

    def undrainable(self, nodes: Sequence[records.Node]) -> Sequence[plans.Objection]:
        """The nodes that lack a setting without which no drain is safe."""
        return ()

    def lifted_drains(self, nodes: Sequence[records.Node]) -> Sequence[plans.Objection]:
        """The nodes whose drain the scheduler may lift by itself, because of a setting."""
        return ()

    def unsafe_for_work(self, nodes: Sequence[records.Node]) -> Sequence[plans.Objection]:
        """The nodes on which a drain is not enough to let somebody work undisturbed."""
        return self.lifted_drains(nodes)

    def holds(self, nodes: Sequence[records.Node]) -> Dict[str, str]:
        """The name of the hold on each node that has one."""
        return {node.name: node.hold for node in nodes if node.hold}

    def hold(self, nodes: Sequence[str], name: str, user: str) -> Sequence[plans.Step]:
        """The steps that leave these nodes only to the user's test jobs. They need `can_hold`."""
        return ()

    def release(self, holds: Mapping[str, str]) -> Sequence[plans.Step]:
        """The steps that remove these, which `holds` has found."""
        return ()
