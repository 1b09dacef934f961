# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

DOCUMENTATION = r"""
name: cluster
short_description: Hosts and groups from an HPC scheduler
version_added: 1.0.0
author: The hpc.scheduler contributors (!UNKNOWN)
description:
  - Makes a host of each node. It runs on the Ansible controller, which needs the scheduler's commands, the address of
    slurmrestd or a recording.
  - A machine that the scheduler splits into several nodes is one host, which is in the groups of all of them.
  - The groups are C(queue_NAME), C(state_NAME), C(feature_NAME) and C(gpu_TYPE).
  - The host variable C(hpc_node) holds the node's record as M(hpc.scheduler.node_info) returns it.
  - The configuration is a YAML file of any name. Relative paths in it start from its folder.
  - O(rest_url), O(rest_token) and O(rest_user) may be templates, such as a lookup, or encrypted with Vault.
extends_documentation_fragment:
  - hpc.scheduler.source
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: Marks the file as this plugin's.
    type: str
    required: true
    choices: [hpc.scheduler.cluster]
  bin_path:
    elements: str
  replay:
    type: str
  rest_user:
    env: [{name: SLURMRESTD_USER}]
  validate_certs:
    env: [{name: SLURMRESTD_VALIDATE_CERTS}]
  ca_path:
    type: str
    env: [{name: SLURMRESTD_CA_PATH}]
  rest_max_jobs:
    env: [{name: SLURMRESTD_MAX_JOBS}]
"""

EXAMPLES = r"""
plugin: hpc.scheduler.cluster
compose:
  cpus: hpc_node.cpus.total
groups:
  in_service: hpc_node.available
keyed_groups:
  - key: hpc_node.version
    prefix: daemon
"""

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterator
from typing import Any

import jinja2
from ansible import constants
from ansible.errors import AnsibleError, AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.utils.display import Display

from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import list_nodes
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import open_session
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import HpcError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Query
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import NodeFacts
from ansible_collections.hpc.scheduler.plugins.module_utils._module.options import source_options, source_spec
from ansible_collections.hpc.scheduler.plugins.plugin_utils._plain import never_templated, plain

_SOURCE_OPTIONS = [name for name in source_spec(timeout=0) if name != "record"]
_TEMPLATED = ("rest_url", "rest_token", "rest_user")


def _groups(node: NodeFacts) -> list[str]:
    kinds = {
        "queue": node["queues"],
        "state": [node["state"]],
        "feature": node["features"],
        "gpu": list(node["gpus"]["by_type"]),
    }
    return [f"{kind}_{name}" for kind, names in kinds.items() for name in names]


def _group_name(label: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", label)


def _by_host(nodes: list[NodeFacts]) -> dict[str, list[NodeFacts]]:
    """A machine may be several nodes. The one that has its name comes first, and gives the host that spelling."""
    own = {node["name"].lower(): node["name"] for node in nodes}
    hosts: dict[str, list[NodeFacts]] = {}
    for node in nodes:
        host = node.get("host") or node["name"]  # a cache of release 1.0 has none
        hosts.setdefault(own.get(host.lower(), host), []).append(node)
    return {host: sorted(parts, key=lambda node: node["name"] != host) for host, parts in hosts.items()}


def _warn_of_merged_groups(nodes: list[NodeFacts]) -> None:
    labels: dict[str, set[str]] = {}
    for label in {label for node in nodes for label in _groups(node)}:
        labels.setdefault(_group_name(label), set()).add(label.partition("_")[2])
    for group, names in sorted(labels.items()):
        if len(names) > 1:
            Display().warning(
                f"{' and '.join(sorted(names))} share the inventory group {group}. Use `groups` to tell them apart."
            )


@contextlib.contextmanager
def _compiling_once() -> Iterator[None]:
    """Ansible compiles an expression anew for each host. What a backslash means depends on the option."""
    compile_anew = jinja2.Environment.compile_expression
    remembered = functools.cache(compile_anew)

    def compile_expression(self: jinja2.Environment, source: str, undefined_to_none: bool = True) -> Any:
        return (compile_anew if "\\" in source else remembered)(self, source, undefined_to_none)

    jinja2.Environment.compile_expression = compile_expression  # type: ignore[method-assign]
    try:
        yield
    finally:
        jinja2.Environment.compile_expression = compile_anew  # type: ignore[method-assign]


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):
    NAME = "hpc.scheduler.cluster"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith((".yml", ".yaml"))

    def _ask(self, path: str) -> list[NodeFacts]:
        def beside(folder: str) -> str:
            return os.path.join(os.path.dirname(plain(path)), os.path.expanduser(folder))

        options = {name: plain(self.get_option(name)) for name in _SOURCE_OPTIONS}
        options["bin_path"] = [beside(folder) for folder in options["bin_path"] or ()]
        options.update({name: beside(options[name]) for name in ("replay", "ca_path") if options[name]})
        options.update(
            {name: plain(self.templar.template(self.get_option(name))) for name in _TEMPLATED if options[name]}
        )
        try:
            with open_session(source_options(options)) as session:
                session.reader.require_controller()
                nodes = list_nodes(session.reader, Query(detail=True))
        except HpcError as error:
            raise AnsibleParserError(str(error)) from None
        for warning in session.reader.notes.warnings:
            Display().warning(warning)
        return nodes

    def _nodes(self, path: str, may_read_cache: bool) -> list[NodeFacts]:
        if not self.get_option("cache"):
            return self._ask(path)
        key = self.get_cache_key(path)
        nodes = self.cache.get(key) if may_read_cache else None
        if nodes is None:
            # Ansible would load each value of a list on its own, which is slower than asking the scheduler.
            nodes = self.cache[key] = json.dumps(self._ask(path))
        return list(json.loads(nodes) if isinstance(nodes, str) else plain(nodes))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        self._read_config_data(path)
        try:
            with _compiling_once():
                self._populate(inventory, self._nodes(path, cache))
        except AnsibleParserError:
            # Ansible would only warn, and a gate without hosts would pass. Another source that works is still used.
            constants.INVENTORY_UNPARSED_IS_FAILED = True  # type: ignore[attr-defined]
            raise

    def _require_working_expressions(self, inventory: Any, nodes: list[NodeFacts]) -> None:
        """Without `strict`, an expression may fail for some hosts. One that fails for all is a mistake."""
        for option in ("compose", "groups"):
            for name, expression in (self.get_option(option) or {}).items():
                error = None
                for host in _by_host(nodes):
                    try:
                        self._compose(expression, inventory.get_host(host).get_vars())
                        break
                    except AnsibleError as failure:
                        error = failure
                else:
                    if error:
                        raise AnsibleParserError(
                            f"The expression of {name} in `{option}` fails for every host: {error}"
                        )

    def _populate(self, inventory: Any, nodes: list[NodeFacts]) -> None:
        strict = self.get_option("strict")
        _warn_of_merged_groups(nodes)
        for name, parts in _by_host(nodes).items():
            host = inventory.add_host(name)
            variables = {"hpc_node": never_templated(parts[0])}
            # The inventory's own set_variable would copy the record, to note this file's name on each value.
            inventory.get_host(host).set_variable("hpc_node", variables["hpc_node"])
            for group in dict.fromkeys(_group_name(label) for node in parts for label in _groups(node)):
                inventory.add_child(inventory.add_group(group), host)
            self._set_composite_vars(self.get_option("compose"), variables, host, strict)
            self._add_host_to_composed_groups(self.get_option("groups"), variables, host, strict)
            self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, host, strict)
        self._require_working_expressions(inventory, nodes)
