# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""From the layout of the cluster to the hosts that a run takes, and what it refuses before the first drain."""

from collections.abc import Mapping

from ansible_collections.hpc.scheduler.plugins.module_utils._model import hostlists
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError
from ansible_collections.hpc.scheduler.plugins.module_utils._model.maintenance import read_machine
from ansible_collections.hpc.scheduler.plugins.module_utils._model.records import Data
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.hosts import Report
from ansible_collections.hpc.scheduler.plugins.plugin_utils._maintenance.window import View, Window

_UNTESTABLE = (
    "No test job could run, because none of the queues for it is open there. "
    "Open one, correct `queues` in rolling_maintenance_canary_options, or turn rolling_maintenance_canary off."
)


def _match_machines(window: Window, node_names: Mapping[str, str], layout: Data) -> None:
    first_host: dict[str, str] = {}
    for host in window.hosts.values():
        machine = layout["machine_of"][node_names[host.name]]
        other = first_host.setdefault(machine, host.name)
        if machine is None:
            host.phase, host.message = "left_alone", "not a node of the scheduler"
        elif other == host.name:
            host.machine, host.nodes, host.addresses = machine, layout["nodes"][machine], layout["addresses"][machine]
        elif len(layout["nodes"][machine]) == 1:
            raise InputError(f"The hosts {other} and {host.name} are both the node {machine}. Keep one.")
        else:
            host.phase, host.message = "left_alone", f"it is the same machine as {other}"


def take_layout(window: Window, node_names: Mapping[str, str], layout: Data) -> list[str]:
    """Ranks the hosts, and leaves alone those that can't be taken. Returns warnings."""
    settings = window.settings
    _match_machines(window, node_names, layout)
    settings.places = settings.places_for(len(layout["nodes"]))
    settings.longest_reason, settings.can_hold = layout["longest_reason"], layout["can_hold"]
    machines = {name: read_machine(row) for name, row in layout["views"].items()}
    window.note_candidates(View(layout["now"], machines, done=layout["done"]), window.hosts)
    window.leave_alone(window.hosts)
    differing = [name for name, digest in layout["done"].items() if digest != settings.digest and name in machines]
    if not differing:
        return []
    return [
        f"The tasks have changed since {hostlists.fold(differing)} was done under the name {settings.name}. "
        "To run the new tasks there too, give the maintenance another name."
    ]


def take_first_reports(
    window: Window, reports: Mapping[str, Report], needed: Mapping[str, bool], lost: set[str]
) -> None:
    """A node that the same work left drained is finished even where the work no longer seems needed."""
    for host in window.in_phase("pending"):
        report = reports.get(host.name)
        if host.name in lost:
            host.phase, host.message = "not_started", "it had left the play before the role began"
        elif report and not report.passed:
            host.phase, host.message = "failed", report.message
        elif not needed.get(host.name, True) and host.taken_up is None:
            host.phase, host.message = "left_alone", "it does not need the maintenance"


def refuse_what_is_unsafe(window: Window, layout: Data) -> None:
    due = {host.machine: host.name for host in window.in_phase("pending")}
    for machines, why in (*layout["hazards"], (layout["untestable"], _UNTESTABLE)):
        names = [due[machine] for machine in machines if machine in due]
        if names:
            raise InputError(f"The maintenance is not safe on {hostlists.fold(names)}. {why}")
