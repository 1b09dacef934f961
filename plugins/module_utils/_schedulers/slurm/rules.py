# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Slurm's limits, licences and fair share."""

import collections
import re
from typing import Callable, Dict, Iterator, List, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, rule_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import limits


class SlurmRules(rule_reader.RuleReader):
    has_qos = True

    def __init__(self, notes: asking.Notes, backend: interface.Backend, hides: Callable[[str], Optional[bool]]) -> None:
        self._notes = notes
        self._backend = backend
        self._calls = backend.rule_calls
        self.tells_use = self._calls.tells_use
        self._hides = hides

    @asking.asked_once
    def licenses(self) -> List[rules.License]:
        return self._calls.licenses()

    @asking.asked_once
    def tree(self) -> limits.LimitTree:
        return self._calls.limit_tree()

    @asking.asked_once
    def qos_options(self) -> Dict[str, limits.QosOptions]:
        return self._notes.optional("the flags of the QOS", self._calls.qos_options) or {}

    def hides_accounts(self, tree: limits.LimitTree) -> bool:
        if not self.tells_use:  # the tree is then slurmdbd's, which has a PrivateData of its own
            return bool(tree.qos) and "root" not in tree.accounts
        return bool(asking.unless_absent(lambda: self._hides("usage|user")))

    def shares(self) -> List[rules.Share]:
        settings = asking.unless_absent(self._backend.config) or {}
        if "PriorityType" in settings and "multifactor" not in str(settings["PriorityType"]):
            return []
        if "AccountingStorageType" in settings and "slurmdbd" not in str(settings["AccountingStorageType"]):
            return []
        found = self._calls.shares()
        if asking.unless_absent(lambda: self._hides("usage")):
            self._notes.warn("PrivateData hides other users' fair share. Use `become: true` to see all of it.")
        return found

    @asking.asked_once
    def default_qos(self) -> Optional[str]:
        """The most common default QOS."""
        cluster = str(self._backend.settings().get("ClusterName"))
        names = self._notes.optional("which QOS is the default", lambda: self._calls.default_qos(cluster))
        return None if names is None else collections.Counter(names or ["normal"]).most_common(1)[0][0]

    def _stops_default_jobs(
        self, tree: limits.LimitTree, limit: rules.Limit, of_partition: List[str]
    ) -> Optional[bool]:
        if not limits.is_zero(limit) or limit.scope == "user" or (limit.scope == "account" and limit.name != "root"):
            return False
        if limit.scope == "qos" and limit.name in of_partition:
            return True
        if tree.overrides(of_partition, limit):
            return False
        if limit.scope == "account" and not tree.overrides(list(tree.qos), limit):
            return self.tree().most_users_inherit(limit)
        default = self.default_qos()
        if default is None:
            return None
        if limit.scope == "qos":
            return limit.name == default
        return not tree.overrides([default], limit) and self.tree().most_users_inherit(limit)

    @asking.asked_once
    def _unused_qos_limits(self) -> Dict[str, limits.Figures]:
        return self._notes.optional("unused QOS", self._calls.unused_qos_limits) or {}

    def _completed(self, tree: limits.LimitTree) -> limits.LimitTree:
        if self.hides_accounts(tree):
            raise errors.SchedulerError("permission", "PrivateData hides the accounts' limits. Use `become: true`.")
        unused = [qos for qos in tree.qos.values() if not qos.by_holder]
        stored = self._unused_qos_limits() if unused else {}
        tree.qos.update((qos.name, qos._replace(limits={**stored.get(qos.name, {}), **qos.limits})) for qos in unused)
        return tree

    def _limits(self, read_tree: Callable[[], limits.LimitTree]) -> Iterator[rules.Limit]:
        partitions = self._backend.partitions()
        for partition in partitions:
            yield from limits.partition_limits(partition)
        settings = self._backend.config() if self._backend.shows_settings() else {}
        if re.search("limits|safe|all", str(settings.get("AccountingStorageEnforce", "limits"))):
            of_partition = [each.qos for each in partitions if each.is_default and each.qos]
            tree = self._completed(read_tree())
            for limit in tree.limits():
                stops = self._stops_default_jobs(tree, limit, of_partition)
                yield limits.judged(limit, None if stops and not settings else stops)  # it may not be enforced

    def blocking_limits(self) -> Iterator[rules.Limit]:
        return self._limits(self._calls.root_limit_tree)

    def limits(self) -> Iterator[rules.Limit]:
        return self._limits(self.tree)
