# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Slurm through slurmrestd: which path answers what."""

import re
from typing import Callable, Collection, List, Optional, Sequence, TypeVar

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import (
    interface,
    rest_client,
    rest_database,
    rest_listing,
    rest_rules,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import (
    rest_controller,
    rest_replies as rest,
    rows,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

# By section: the file in a recording, the path, and the key in the reply. Without ALL, hidden partitions are missing.
_SECTIONS = {
    "nodes": ("nodes.json", "slurm/nodes", "nodes"),
    "queues": ("partitions.json", "slurm/partitions?flags=ALL", "partitions"),
    "reservations": ("reservations.json", "slurm/reservations", "reservations"),
}
_FIRST_WITH_SETTINGS = 45
_MOST_NAMED = 4

_Value = TypeVar("_Value")


class RestBackend(interface.Backend):
    more_rights = rest.USE_AN_OPERATOR
    database: rest_database.RestDatabase

    def __init__(self, answers: sources.Source, notes: asking.Notes) -> None:
        super().__init__(answers, notes)
        self.client = rest_client.RestClient(answers)
        self._listing = rest_listing.RestListing(answers, notes, self.client)
        self.database = rest_database.RestDatabase(answers, notes, self.client, self.settings)
        self.rule_calls = rest_rules.RestRules(self.client, notes, self.settings)
        self._needs: Optional[Collection[str]] = None  # None outside a snapshot

    def ping(self) -> readers.Probe:
        return self.client.probe()

    def prepare(self, needs: Collection[str]) -> None:
        self._needs = needs
        calls = [self.client.call(*_SECTIONS[need][:2]) for need in _SECTIONS if need in needs]
        self._source.start(
            [*calls, *([self.database.ping_call()] if "diag" in needs and self.client.has_dbd() else [])]
        )

    @asking.asked_once
    def _conf(self) -> Optional[records.Data]:
        if self.client.version < _FIRST_WITH_SETTINGS:
            return None
        found = asking.unless_absent(lambda: self.client.ask("conf.json", "slurm/conf", "slurm_conf"))
        return found and rest_controller.config(found)

    def shows_settings(self) -> bool:
        return bool(self._conf())

    def config(self) -> records.Data:
        settings = self._conf()
        if not settings:
            raise errors.Unsupported("show its settings through slurmrestd before Slurm 26.05")
        return settings

    def settings(self) -> records.Data:
        """The version is then that of slurmrestd."""
        told = {"SLURM_VERSION": self.client.meta("slurm.release"), "ClusterName": self.client.meta("slurm.cluster")}
        return self._conf() or told

    def has_withheld_jobs(self) -> Optional[bool]:
        """A snapshot rests on the whole listing, even where a wait has asked for single jobs before it."""
        if self._needs is None:
            return self._listing.has_withheld_jobs()
        try:
            return self._listing.listing_withholds() if "jobs" in self._needs else None
        except errors.SchedulerError:  # the section `jobs` reports it
            return None

    def statistics(self) -> List[records.Data]:
        return [rest_controller.statistics(self.client.statistics())]

    def _section(self, name: str, read: Callable[[records.Data], _Value]) -> List[_Value]:
        return rest.read_rows(self.client.ask(*_SECTIONS[name]), _SECTIONS[name][2], read)

    @asking.asked_once
    def partitions(self) -> List[rows.PartitionRow]:
        return self._section("queues", rest_controller.partition)

    def nodes(self) -> List[rows.NodeRow]:
        return self._section("nodes", rest_controller.node)

    def _node(self, name: str) -> List[rows.NodeRow]:
        try:
            found = self.client.ask(replies.narrowed("nodes.json", [name]), f"slurm/node/{name}", "nodes")
        except rest.Refused as refusal:
            if refusal.number not in rest.NO_SUCH_NODE:
                raise
            return []
        return rest.read_rows(found, "nodes", rest_controller.node)

    def named_nodes(self, names: Sequence[str]) -> List[rows.NodeRow]:
        """A name with other characters can't stand in a path."""
        if len(names) > _MOST_NAMED or not all(re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]*", name) for name in names):
            return self.nodes()
        return [node for name in names for node in self._node(name)]

    def reservations(self) -> List[records.Reservation]:
        return self._section("reservations", rest_controller.reservation)

    def jobs(self, query: records.Query) -> List[rows.JobRow]:
        return self._listing.jobs(query)

    def ask_skipped(self) -> None:
        self._listing.ask_skipped()
