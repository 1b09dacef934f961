# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Limits, licences and fair share through Slurm's commands."""

from typing import Dict, List

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import asking, commands
from ansible_collections.hpc.scheduler.plugins.module_utils._model import rules
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.backends import faults, interface
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.formats import rule_tables
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm.mapping import limits
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import replies, sources

_ASSOCIATIONS = replies.Call("assoc-mgr.txt", ("scontrol", "--oneliner", "show", "assoc_mgr", "flags=assoc,qos"))
ROOT_LIMITS = replies.Call("assoc-mgr-root.txt", (*_ASSOCIATIONS.argv, "accounts=root"))
_QOS_OPTIONS = replies.Call(
    "qos-options.txt",
    ("sacctmgr", "--parsable2", "list", "qos", "format=Name,Flags,LimitFactor"),
    limit_s=interface.DBD_S,
)
_LICENSES = replies.Call("licenses.txt", ("scontrol", "--oneliner", "show", "licenses"))
_SHARES = replies.Call(
    "sshare.txt",
    ("sshare", "--all", "--parsable2", "--format=Account,User,Partition,RawShares,NormShares,EffectvUsage,FairShare"),
    limit_s=interface.DBD_S,  # it asks slurmdbd too
)
_QOS_COLUMNS = "Name,MaxJobsPU,MaxSubmitJobsPU,MaxTRESPU,MaxJobsPA,MaxSubmitJobsPA,MaxTRESPA"
_QOS = replies.Call(
    "qos.txt", ("sacctmgr", "--parsable2", "list", "qos", f"format={_QOS_COLUMNS}"), limit_s=interface.DBD_S
)


class CliRules(interface.RuleCalls):
    def __init__(self, source: sources.Source) -> None:
        self._commands = commands.Commands(source, faults.FAULTS)

    def licenses(self) -> List[rules.License]:
        return rule_tables.licenses(self._commands.ask(_LICENSES))

    def shares(self) -> List[rules.Share]:
        return rule_tables.shares(self._commands.ask(_SHARES))

    def limit_tree(self) -> limits.LimitTree:
        return rule_tables.limit_tree(self._commands.ask(_ASSOCIATIONS))

    def root_limit_tree(self) -> limits.LimitTree:
        return asking.or_next_best(lambda: rule_tables.limit_tree(self._commands.ask(ROOT_LIMITS)), self.limit_tree)

    def qos_options(self) -> Dict[str, limits.QosOptions]:
        return rule_tables.qos_options(self._commands.ask(_QOS_OPTIONS))

    def unused_qos_limits(self) -> Dict[str, limits.Figures]:
        return rule_tables.qos_settings(self._commands.ask(_QOS))

    def default_qos(self, cluster: str) -> List[str]:
        argv = ("sacctmgr", "--parsable2", "list", "associations", f"clusters={cluster}", "format=User,DefaultQOS,QOS")
        return rule_tables.default_qos(
            self._commands.ask(replies.Call("default-qos.txt", argv, limit_s=interface.DBD_S))
        )
