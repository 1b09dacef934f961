# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether the cluster has what the policy expects of it."""

from typing import Iterator, Sequence

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import check
from ansible_collections.hpc.scheduler.plugins.module_utils._model import (
    host_names,
    hostlists,
    policy,
    records,
    wording,
)


def _absent_nodes(evidence: check.Evidence, expected: Sequence[str]) -> Iterator[str]:
    names = hostlists.expand(evidence.known(evidence.nodes["hostlist"], "nodes.hostlist"))
    present = host_names.HostIndex((name, name) for name in names)
    # A short name matches any domain, but one node can stand for only one of the expected names.
    wanted, exact = host_names.host_patterns(expected, names), {name.lower() for name in names}
    taken = exact.intersection(name.lower() for name in wanted)
    absent = []
    for name in (name for name in wanted if name.lower() not in exact):
        free = next((node.lower() for node in present.closest(name) if node.lower() not in taken), None)
        if free is None:
            absent.append(name)
        else:
            taken.add(free)
    if absent and len(names) != evidence.nodes["total"]:
        raise check.Unknown("nodes.hostlist is cut short. Gather with `max_items: 0` to expect nodes by name.")
    for group in evidence.unwaived_nodes([records.NodeGroup(hostlist=hostlists.fold(absent), size=len(absent))]):
        yield f"{wording.plural(group.size, 'node')} missing: {wording.named_groups([group])}"


def _too_few(what: str, found: int, expected: int) -> Iterator[str]:
    if found < expected:
        yield f"{found} {what} where {expected} are expected"


def _shortfalls(evidence: check.Evidence) -> Iterator[str]:
    expect = evidence.expect
    if expect.node_names is not None:
        yield from _absent_nodes(evidence, expect.node_names)
    if expect.node_count is not None:
        yield from _too_few("nodes", evidence.nodes["total"], expect.node_count)
    if expect.cpus is not None:
        yield from _too_few("cpus", evidence.known(evidence.nodes["cpus"]["total"], "nodes.cpus.total"), expect.cpus)
    if expect.gpus is not None:
        yield from _too_few("gpus", evidence.known(evidence.nodes["gpus"]["total"], "nodes.gpus.total"), expect.gpus)
    absent = [name for name in expect.queues or () if name not in evidence.queues]
    absent = [name for name in absent if evidence.unwaived_queue(name, "missing")]
    if absent:
        yield f"no queue {wording.listed(absent)}"
    if expect.version is not None:
        version = evidence.known(evidence.scheduler["version"], "scheduler.version")
        if not f"{version}.".startswith(f"{expect.version}."):
            yield f"version {version}, not {expect.version}"


def unmet_expectations(evidence: check.Evidence) -> Iterator[check.Finding]:
    if evidence.expect._replace(mounts=()) == policy.Expectations():
        raise check.NotApplicable
    for shortfall in _shortfalls(evidence):
        yield check.Finding(
            "critical",
            f"The cluster is not as expected: {shortfall}",
            "Restore what is missing, or update `expect` in the policy.",
        )
