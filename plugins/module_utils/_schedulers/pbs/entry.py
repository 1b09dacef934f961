# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The declarations of Torque and OpenPBS."""

import functools
from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry, host_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import checks, installation, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources


def _host(scheduler: str, source: sources.Source, node_name: Optional[str]) -> host_reader.HostReader:
    from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import host

    return host.PbsHost(scheduler, source, node_name)


_SAVED_FILES = ("server.txt", "queues.txt", "jobs.txt", "nodes.txt", "accounting")
_COMMANDS = {
    "controller": "pgrep -a pbs_server",
    "scheduler": "qstat -Bf",
    "show_queue": "qstat -Qf {}",
    "open_queue": "qenable {0} && qstart {0}",
    "show_job": "qstat -f {}",
    "waiting_jobs": "qstat -is {}",
    "release_jobs": "qrls -h s {}",
}

TORQUE = entry.Scheduler(
    name="torque",
    title="Torque",
    backends=(entry.Backend("cli", can_act=True, saved_files=(*_SAVED_FILES, "jobs.xml", "nodes.xml")),),
    detect=installation.detect_torque,
    host=functools.partial(_host, "torque"),
    checks=[check for check in checks.CHECKS if check.id.startswith("torque")],
    planner=plans.TorquePlanner(),
    variables=("PBS_DEFAULT", "PBS_SERVER_HOME"),
    commands={**_COMMANDS, "show_nodes": "pbsnodes {}"},
    node_daemon="pbs_mom",
)
OPENPBS = entry.Scheduler(
    name="openpbs",
    title="OpenPBS",
    backends=(entry.Backend("cli", can_act=True, saved_files=(*_SAVED_FILES, "sched.txt", "reservations.txt")),),
    detect=installation.detect_openpbs,
    host=functools.partial(_host, "openpbs"),
    checks=[check for check in checks.CHECKS if check.id.startswith("openpbs")],
    planner=plans.OpenPbsPlanner(),
    variables=("PBS_CONF_FILE", "PBS_SERVER"),
    commands={**_COMMANDS, "show_nodes": "pbsnodes -v {}", "node_link": "pgrep -a pbs_comm"},
    node_daemon="pbs_mom",
)
