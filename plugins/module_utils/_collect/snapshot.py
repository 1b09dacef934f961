# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""One snapshot of a cluster: each section read once, and null with its cause where it can't be."""

import functools
from typing import Dict, List, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import sections
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.gathering import Gathering, Request, Subset
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.listings import PARTIAL_VIEW
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.sessions import Session
from ansible_collections.hpc.scheduler.plugins.module_utils._collect.subset import read_subset
from ansible_collections.hpc.scheduler.plugins.module_utils._contract.readers import Probe, Reader
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import SchedulerError, Unsupported
from ansible_collections.hpc.scheduler.plugins.module_utils._model.host_names import is_among
from ansible_collections.hpc.scheduler.plugins.module_utils._model.snapshot import (
    ControllerFacts,
    ErrorFacts,
    NodeFacts,
    Snapshot,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._summary.nodes import node_index


class Gathered(NamedTuple):
    facts: Snapshot
    host_nodes: Dict[str, Optional[NodeFacts]]  # the node record of each of `other_hosts`
    warnings: List[str]


def _probe(reader: Reader) -> Probe:
    try:
        return reader.probe()
    except SchedulerError as error:
        return Probe((), error)


def _default_subset(gathering: Gathering, probe: Probe) -> Subset:
    """Thousands of compute nodes that gather facts must not each list every job."""
    own = gathering.host_names
    if probe.error or not own or any(is_among(controller.host, own) for controller in probe.controllers):
        return read_subset([])
    nodes = gathering.named_nodes()
    if nodes is None:
        return read_subset([] if gathering.errors["node"].kind == "absent" else ["min"])
    return read_subset(["min"] if node_index(nodes).find(gathering.own_names) else [])


def _warnings(gathering: Gathering) -> List[str]:
    lost: Dict[str, List[str]] = {}
    for section, error in gathering.facts["errors"].items():
        lost.setdefault(error["message"], []).append(section)
    warnings = [f"Could not read {', '.join(names)}: {message}" for message, names in lost.items()]
    if gathering.facts["scheduler"]["partial_view"] and "jobs" in gathering.facts["gathered"]:
        warnings.append(PARTIAL_VIEW)
    return warnings + gathering.reader.notes.warnings


def _probed(gathering: Gathering) -> Probe:
    """The section `host` alone needs no controller, and thousands of hosts may ask for it."""
    subset, scheduler = gathering.request.subset, gathering.facts["scheduler"]
    if not subset or "host" in subset.sections:
        gathering.attempt("host", gathering.host)
    if subset and "scheduler" not in subset.sections:
        return Probe(())
    probe = _probe(gathering.reader)
    scheduler["reachable"] = (
        None if probe.undecided or (probe.error and probe.error.kind == "absent") else not probe.error
    )
    scheduler["controllers"] = [ControllerFacts(host=each.host, up=each.up) for each in probe.controllers]
    gathering.controller_error = probe.error
    return probe


def take_snapshot(session: Session, request: Request) -> Gathered:
    gathering = Gathering(session.reader, request)
    facts, probe = gathering.facts, _probed(gathering)
    facts["scheduler"]["type"], facts["scheduler"]["backend"] = session.scheduler.name, session.backend
    subset = request.subset or _default_subset(gathering, probe)
    wanted = [section for section in sections.SECTIONS if section.name in subset.sections]
    if probe.error:
        gathering.errors = {section.name: probe.error for section in wanted if section.needs_controller}
        wanted = [section for section in wanted if not section.needs_controller]
    else:
        gathering.needs = subset.sections.union(*(section.needs for section in wanted)) - subset.refused
        session.reader.prepare(gathering.needs)
    for section in wanted:
        gathering.attempt(section.name, functools.partial(section.make, gathering))
    unsupported = {name for name, error in gathering.errors.items() if isinstance(error, Unsupported)} - {"scheduler"}
    facts["gathered"] = [name for name in facts if name in subset.sections - unsupported]
    facts["errors"] = {
        name: ErrorFacts(kind=error.kind, message=str(error))
        for name, error in gathering.errors.items()
        if name not in unsupported
    }
    return Gathered(facts, gathering.host_nodes, _warnings(gathering))
