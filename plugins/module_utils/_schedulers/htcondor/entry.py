# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""HTCondor's declaration."""

from typing import Iterator, Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry, host_reader, metrics
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import checks, installation, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources


def _host(source: sources.Source, node_name: Optional[str]) -> host_reader.HostReader:
    from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.htcondor import host

    return host.HtcondorHost(source)


def _metrics(diag: records.Data) -> Iterator[metrics.Metric]:
    for table, key, name, meaning in (
        ("schedd", "duty_cycle", "duty_cycle_ratio", "The share of its time in which each schedd is busy."),
        ("schedd", "shadows_running", "shadows", "The shadows of each schedd."),
        ("negotiator", "last_cycle_at", "last_cycle_timestamp_seconds", "When each negotiator last ended a cycle."),
    ):
        yield f"{table}_{name}", meaning, metrics.by_row(diag.get(f"{table}s"), table, "name", key)
    yield (
        "recent_updates_lost",
        "Updates that the collector has recently lost.",
        [({}, diag.get("recent_updates_lost"))],
    )


HTCONDOR = entry.Scheduler(
    name="htcondor",
    title="HTCondor",
    backends=(entry.Backend("cli", can_act=True),),
    detect=installation.detect,
    host=_host,
    checks=checks.CHECKS,
    planner=plans.HtcondorPlanner(),
    metrics=_metrics,
    node_daemon="condor_startd",
    variables=("CONDOR_CONFIG",),
    submitted=(
        r"(?:Submitting job\(s\)\.*[\s,]*)?[0-9]+ job\(s\) submitted to cluster (?P<id>[0-9]+)\.",
        r"(?P<id>[0-9]+)\.0 - (?P=id)\.[0-9]+",
    ),
    commands={
        "controller": "condor_who -daemons",
        "scheduler": "condor_status -negotiator",
        "restart_daemon": "systemctl restart condor",
        "show_nodes": "condor_status {}",
        "show_queue": "condor_status -schedd -long {}",
        "waiting_jobs": "condor_q -allusers -idle -name {}",
    },
)
