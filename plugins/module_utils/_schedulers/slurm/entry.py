# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Slurm's declaration."""

from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry, host_reader
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import (
    checks,
    installation,
    metrics,
    plans,
)
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources


def _host(source: sources.Source, node_name: Optional[str]) -> host_reader.HostReader:
    from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.slurm import host

    return host.through_commands(source, node_name)


_COMMANDS = entry.Backend(
    "cli",
    can_act=True,
    saved_files=(
        "sdiag.json",
        "sdiag.txt",
        "nodes.txt",
        "partitions.txt",
        "config.txt",
        "reservations.txt",
        "ping.txt",
    ),
)
_REST = entry.Backend(
    "rest",
    saved_files=("ping.json", "diag.json", "nodes.json", "partitions.json", "jobs.json"),
    speaks_http=True,
    variables={
        "rest_user": "SLURMRESTD_USER",
        "validate_certs": "SLURMRESTD_VALIDATE_CERTS",
        "ca_path": "SLURMRESTD_CA_PATH",
        "rest_max_jobs": "SLURMRESTD_MAX_JOBS",
    },
    tells_scheduling=False,
)
SLURM = entry.Scheduler(
    name="slurm",
    title="Slurm",
    backends=(_COMMANDS, entry.Backend("pyslurm"), _REST),
    detect=installation.detect,
    host=_host,
    checks=checks.CHECKS,
    planner=plans.SlurmPlanner(),
    metrics=metrics.metrics,
    rates=metrics.rates,
    node_daemon="slurmd",
    variables=("SLURM_CONF", "SLURM_CONF_SERVER"),
    drifting=("BOOT_TIME", "NEXT_JOB_ID", "HASH_VAL", "LastUpdate", "TotalCPUs", "TotalNodes", "TRES"),
    folds_nodes=True,
    commands={
        "controller": "systemctl status slurmctld munge",
        "scheduler": "scontrol show config | grep Scheduler",
        "restart_daemon": "systemctl restart slurmd",
        "show_nodes": "scontrol show node {}",
        "show_queue": "scontrol show partition {}",
        "open_queue": "scontrol update partitionname={} state=up",
        "show_job": "scontrol show job {}",
        "waiting_jobs": "squeue -t pending -p {}",
        "release_jobs": "scontrol release {}",
    },
    submitted=(r"Submitted batch job (?P<id>[0-9]+)(?: on cluster (?P<cluster>[\w.-]+))?",),
)
