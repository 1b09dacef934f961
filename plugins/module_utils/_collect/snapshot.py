# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""One snapshot of a cluster: each section read once, and null with its cause where it can't be."""

import functools
from typing import Dict, List, NamedTuple, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._collect import (
    gathering as collect_gathering,
    sections,
    sessions,
    subset as collect_subset,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._contract import readers
from ansible_collections.hpc.scheduler.plugins.module_utils._model import errors, host_names, snapshot
from ansible_collections.hpc.scheduler.plugins.module_utils._summary import nodes as node_summary


class Gathered(NamedTuple):
    facts: snapshot.Snapshot
    host_nodes: Dict[str, Optional[snapshot.NodeFacts]]  # the node record of each of `other_hosts`
    warnings: List[str]


def _probe(reader: readers.Reader) -> readers.Probe:
    try:
        return reader.probe()
    except errors.SchedulerError as error:
        return readers.Probe((), error)


def _default_subset(gathering: collect_gathering.Gathering, probe: readers.Probe) -> collect_gathering.Subset:
    """Thousands of compute nodes that gather facts must not each list every job."""
    own = gathering.host_names
    if probe.error or not own or any(host_names.is_among(controller.host, own) for controller in probe.controllers):
        return collect_subset.read_subset([])
    nodes = gathering.named_nodes()
    if nodes is None:
        return collect_subset.read_subset([] if gathering.errors["node"].kind == "absent" else ["min"])
    return collect_subset.read_subset(["min"] if node_summary.node_index(nodes).find(gathering.own_names) else [])


def _warnings(gathering: collect_gathering.Gathering) -> List[str]:
    lost: Dict[str, List[str]] = {}
    for section, error in gathering.facts["errors"].items():
        lost.setdefault(error["message"], []).append(section)
    warnings = [f"Could not read {', '.join(names)}: {message}" for message, names in lost.items()]
    if gathering.facts["scheduler"]["partial_view"] and "jobs" in gathering.facts["gathered"]:
        warnings.append(gathering.reader.why_partial)
    return warnings + gathering.reader.notes.warnings


def _probed(gathering: collect_gathering.Gathering) -> readers.Probe:
    """The section `host` alone needs no controller, and thousands of hosts may ask for it."""
    subset, scheduler = gathering.request.subset, gathering.facts["scheduler"]
    if not subset or "host" in subset.sections:
        gathering.attempt("host", gathering.host)
    if subset and "scheduler" not in subset.sections:
        return readers.Probe(())
    probe = _probe(gathering.reader)
    scheduler["reachable"] = (
        None if probe.undecided or (probe.error and probe.error.kind == "absent") else not probe.error
    )
    scheduler["controllers"] = [snapshot.ControllerFacts(host=each.host, up=each.up) for each in probe.controllers]
    gathering.controller_error = probe.error
    return probe


def take_snapshot(session: sessions.Session, request: collect_gathering.Request) -> Gathered:
    gathering = collect_gathering.Gathering(session.reader, session.accounting, request)
    facts, probe = gathering.facts, _probed(gathering)
    facts["scheduler"]["type"], facts["scheduler"]["backend"] = session.scheduler.name, session.backend.name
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
    unsupported = {name for name, error in gathering.errors.items() if isinstance(error, errors.Unsupported)} - {
        "scheduler"
    }
    facts["gathered"] = [name for name in facts if name in subset.sections - unsupported]
    facts["errors"] = {
        name: snapshot.ErrorFacts(kind=error.kind, message=str(error))
        for name, error in gathering.errors.items()
        if name not in unsupported
    }
    return Gathered(facts, gathering.host_nodes, _warnings(gathering))
