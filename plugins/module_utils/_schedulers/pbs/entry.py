# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The declarations of Torque and OpenPBS."""

import functools

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import checks, installation, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources


def _parts(scheduler: str, source: sources.Source, backend: str) -> entry.Parts:
    from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.pbs import parts

    return parts.open_parts(scheduler, source, backend)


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
    parts=functools.partial(_parts, "torque"),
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
    parts=functools.partial(_parts, "openpbs"),
    checks=[check for check in checks.CHECKS if check.id.startswith("openpbs")],
    planner=plans.OpenPbsPlanner(),
    variables=("PBS_CONF_FILE", "PBS_SERVER"),
    commands={**_COMMANDS, "show_nodes": "pbsnodes -v {}", "node_link": "pgrep -a pbs_comm"},
    node_daemon="pbs_mom",
)
