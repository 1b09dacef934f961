# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Groups a play's hosts by cluster in one process. A task that ran for each host would cost a process for each."""

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from ansible_collections.hpc.scheduler.plugins.plugin_utils._host_variables import HostVariables

_OPTIONS = {"variables": {"type": "list", "elements": "str", "default": []}}


class ActionModule(ActionBase):
    _requires_connection = False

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
            variables = HostVariables(self._task, self._templar, host)
            values = {
                name: variables.value_or_none(name)
                for name in ("hpc_query_host", "hpc_node_name", *wanted["variables"])
            }
            query_hosts[host] = str(values.pop("hpc_query_host") or task_vars["ansible_play_hosts"][0])
            node_names[host] = str(values.pop("hpc_node_name") or host)
            members.setdefault(query_hosts[host], []).append({"host": host, "node": node_names[host], **values})
        clusters = {members[name][0]["host"]: members[name] for name in sorted(members)}
        return {"changed": False, "clusters": clusters, "query_hosts": query_hosts, "node_names": node_names}
