# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Groups a play's hosts by cluster in one process. A task that ran for each host would cost a process for each."""

from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleUndefinedVariable
from ansible.plugins.action import ActionBase

_OPTIONS = {"variables": {"type": "list", "elements": "str", "default": []}}


class ActionModule(ActionBase):
    _requires_connection = False

    def _values_for(self, host: str, names: list[str]) -> dict[str, Any]:
        """Return what this task would see on another host. `hostvars` lacks the play's and the roles' variables."""
        manager = self._task.get_variable_manager()
        # Ansible offers no public way from a host's name to the host.
        known = manager.get_vars(play=self._task.get_play(), host=manager._inventory.get_host(host), task=self._task)
        templar = self._templar.copy_with_new_env(available_variables=known)
        values = dict.fromkeys(names)
        for name in known.keys() & names:
            with suppress(AnsibleUndefinedVariable):  # as with Jinja's `default`
                values[name] = templar.template(known[name])
        return values

    def run(self, tmp: str | None = None, task_vars: Any = None) -> dict[str, Any]:
        wanted = self.validate_argument_spec(_OPTIONS)[1]  # type: ignore[no-untyped-call]
        if task_vars["inventory_hostname"] != task_vars["ansible_play_batch"][0]:
            raise AnsibleActionFail(
                "The play's hosts must run this role together. Use the strategy `linear`, and choose the hosts with "
                "the play's `hosts`, not with `when`."
            )
        query_hosts, node_names = {}, {}
        members: dict[str, list[dict[str, Any]]] = {}
        for host in task_vars["ansible_play_batch"]:
            values = self._values_for(host, ["hpc_query_host", "hpc_node_name", *wanted["variables"]])
            query_hosts[host] = str(values.pop("hpc_query_host") or task_vars["ansible_play_hosts"][0])
            node_names[host] = str(values.pop("hpc_node_name") or host)
            members.setdefault(query_hosts[host], []).append({"host": host, "node": node_names[host], **values})
        clusters = {members[name][0]["host"]: members[name] for name in sorted(members)}
        return {"changed": False, "clusters": clusters, "query_hosts": query_hosts, "node_names": node_names}
