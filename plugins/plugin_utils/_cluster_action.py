# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How the roles group a play's hosts by cluster, and ask each cluster once.

What grows with the cluster is registered as JSON text, which Ansible passes over quickly when it looks for templates.
"""

import functools
import json

from ansible.module_utils.parsing.convert_bool import boolean

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sections import SECTIONS
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import Snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.caps import capped_snapshot
from ansible_collections.hpc.scheduler.plugins.plugin_utils._host_variables import HostVariables
from ansible_collections.hpc.scheduler.plugins.plugin_utils._judging import snapshot_of
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import plain
from ansible_collections.hpc.scheduler.plugins.plugin_utils._role_action import (
    ON_EACH_HOST,
    TO_ACT,
    TO_READ,
    RoleAction,
)

_OPTIONS_OF = {"hpc_facts": TO_READ, "usage_info": TO_READ, "canary_job": TO_ACT, "node_state": TO_ACT}
_MOST_FALLBACKS = 4


def is_true(value: object) -> bool:
    return bool(boolean(value or False, strict=False))


def _spread(hosts: list[str]) -> list[str]:
    """A few hosts from all over the list, since neighbours often fail together."""
    return hosts[:: max(1, -(-len(hosts) // _MOST_FALLBACKS))]


class ClusterAction(RoleAction):
    def arguments(self, module: str, options: Data) -> Data:
        given = {name: value for name, value in options.items() if value not in (None, "")}
        return {**self.connection_options(module, _OPTIONS_OF.get(module, ON_EACH_HOST)), **given}

    def _call(self) -> Data:
        """The result, and any failure to connect, reach Ansible as if the task had named the module."""
        module = self._task.args["module"]
        arguments = self.arguments(module, plain(self._task.args["options"]))
        return dict(self._execute_module(f"hpc.scheduler.{module}", arguments, task_vars=self.variables))

    def query_host_of(self, variables: HostVariables) -> str:
        return str(variables.value_or_none("hpc_query_host") or self.variables["ansible_play_hosts"][0])

    def _group(self) -> Data:
        """It needs no connection. The first host of each cluster speaks for it."""
        if self.variables["inventory_hostname"] != self.variables["ansible_play_batch"][0]:
            raise InputError(
                "The play's hosts must run this role together. Use the strategy `linear`, and choose the hosts with "
                "the play's `hosts`, not with `when`."
            )
        members: dict[str, list[Data]] = {}
        without_choice = []
        for host in self.variables["ansible_play_batch"]:
            variables = HostVariables(self._task, self._templar, host)
            values = {name: variables.value_or_none(name) for name in self._task.args["variables"]}
            without_choice += [] if variables.value_or_none("hpc_query_host") else [host]
            node = str(variables.value_or_none("hpc_node_name") or host)
            members.setdefault(self.query_host_of(variables), []).append({"host": host, "node": node, **values})
        first = self.variables["ansible_play_hosts"][0]
        everyone = [member for own in members.values() for member in own]
        return {
            "query_hosts": {members[name][0]["host"]: name for name in sorted(members)},
            "fallbacks": {first: _spread([host for host in without_choice if host != first])},
            "any": [name for name in self._task.args["variables"] if any(is_true(each[name]) for each in everyone)],
            "members": json.dumps(members, default=str),
            "speakers": json.dumps({each["host"]: own[0]["host"] for own in members.values() for each in own}),
        }

    @property
    def query_host(self) -> str:
        return str(self.variables["facts_grouping"]["query_hosts"][self.variables["inventory_hostname"]])

    @functools.cached_property
    def clusters(self) -> dict[str, list[Data]]:
        """The play's hosts, by the host that is asked for them."""
        return dict(json.loads(self.variables["facts_grouping"]["members"]))

    @property
    def members(self) -> list[Data]:
        return self.clusters[self.query_host]

    def snapshot_options(self) -> Data:
        """With `!usage`, the other sections that cost more than the default are left out too, unless they are named."""
        given = self.variable("facts_gather_subset") or "all,!usage"
        sections = [name.strip() for name in (given if isinstance(given, str) else ",".join(given)).split(",")]
        costly = [f"!{each.name}" for each in SECTIONS if not each.in_default and each.name not in sections]
        return {
            "gather_subset": sections + (costly if "!usage" in sections else []),
            "hosts": [member["node"] for member in self.members],
            "max_items": 0,  # the lists are cut later, so that health_check can judge them whole
        }

    def asked(self, options: Data) -> Data:
        """The result of hpc_facts, also where it failed."""
        try:
            answer = self.module("hpc.scheduler.hpc_facts", **self.arguments("hpc_facts", options))
        except InputError as error:
            answer = {"failed": True, "msg": str(error)}
        facts = self.facts.pop("hpc", None)
        return {**answer, "ansible_facts": {"hpc": plain(facts)}} if facts else answer

    def capped(self, facts: Snapshot) -> Snapshot:
        return capped_snapshot(facts, int((self.variable("facts_options") or {}).get("max_items", 20)))

    def kept(self, answer: Data, asked_host: str) -> Data:
        """What the later tasks need of an answer."""
        answer = {**answer, "query_host": self.query_host}
        if "ansible_facts" not in answer:
            answer["inventory"] = list(self.variables["groups"]["all"])
        facts, nodes = snapshot_of(answer), answer.get("host_nodes") or {}
        own = [
            {"node": nodes.get(each["node"]), **({} if each["host"] == asked_host else {"host": None})}
            for each in self.members
        ]
        speaker, error = self.variables["inventory_hostname"], facts["errors"].get("scheduler")
        return {
            "asked_host": asked_host,
            "is_unreachable": bool(answer.get("unreachable")),
            "is_refused": bool(facts["scheduler"]["type"] is None and error and error["kind"] == "config"),
            "whole": json.dumps(answer),
            "snapshot": json.dumps(self.capped(facts)),
            "shares": json.dumps(
                [
                    {"host": each["host"], "speaker": speaker, "own": keys}
                    for each, keys in zip(self.members, own, strict=True)
                ]
            ),
            "warnings": answer.get("warnings") or [],
        }

    def _ask(self) -> Data:
        return self.kept(self.asked(self.snapshot_options()), self._task.delegate_to)

    def _ask_instead(self) -> Data:
        """The first answer stands, unless its host was unreachable and this one has a scheduler."""
        first = self.first_answer()
        answer = self.asked(self.snapshot_options()) if first["is_unreachable"] else {}
        has_scheduler = answer.get("ansible_facts", {}).get("hpc", {}).get("scheduler", {}).get("type")
        return self.kept(answer, self._task.delegate_to) if has_scheduler else first

    def first_answer(self) -> Data:
        return {**plain(self.variables["facts_answer"]), "warnings": []}
