# Copyright (c) 2026, the hpc.scheduler contributors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Grid Engine's declaration."""

import functools
from typing import Optional

from ansible_collections.hpc.scheduler.plugins.module_utils._contract import entry, host_reader, metrics
from ansible_collections.hpc.scheduler.plugins.module_utils._model import records
from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import checks, installation, plans
from ansible_collections.hpc.scheduler.plugins.module_utils._transport import sources


def _host(source: sources.Source, node_name: Optional[str]) -> host_reader.HostReader:
    from ansible_collections.hpc.scheduler.plugins.module_utils._schedulers.gridengine import host

    return host.on_its_own(source)


_SAVED_FILES = ("qstat.xml", "queues.xml", "accounting", "hosts.txt", "config.txt", "qping.txt")
_METRICS = {
    "start_time": ("start_timestamp_seconds", "When the qmaster started.", 1),
    "messages_in_read_buffer": ("read_buffer_messages", "Requests that wait in the qmaster.", 1),
    "messages_in_write_buffer": ("write_buffer_messages", "Answers that wait in the qmaster.", 1),
    "connected_clients": ("connected_clients", "Clients of the qmaster.", 1),
}
_STRING_LIST: records.Data = {"type": "list", "elements": "str"}
_RAW: records.Data = {"type": "raw"}
_FILTERS = {
    "resources": _RAW,
    "parallel_environments": _STRING_LIST,
    "queue_users": _STRING_LIST,
    "queue_states": _STRING_LIST,
}

GRIDENGINE = entry.Scheduler(
    name="gridengine",
    title="Grid Engine",
    backends=(entry.Backend("cli", can_act=True, saved_files=_SAVED_FILES),),
    detect=installation.detect,
    host=_host,
    checks=checks.CHECKS,
    metrics=functools.partial(metrics.figures, _METRICS),
    submitted=(r'Your job(?:-array)? (?P<id>[0-9][0-9.:-]*) \(".*?"\) has been submitted\.?',),
    times_exiting=False,
    variables=("SGE_ROOT",),
    node_daemon="sge_execd",
    drains_by_queue=True,
    planner=plans.GridEnginePlanner(),
    commands={
        "controller": "pgrep -a sge_qmaster",
        "scheduler": "qconf -sss",
        "show_nodes": "qhost -q -h {}",
        "show_queue": "qstat -f -explain acE -q {}",
        "open_queue": "qmod -e {0} && qmod -usq {0}",
        "show_job": "qstat -j {}",
        "waiting_jobs": "qstat -u '*' -s p -q {}",
        "release_jobs": "qmod -cj {}",
    },
    options={
        "nodes": _FILTERS,
        "queues": {**_FILTERS, "show_resources": _RAW, "explain": _RAW, "skip_empty": {"type": "bool"}},
        "jobs": {**_FILTERS, "native_states": _STRING_LIST, "expand": _RAW},
    },
)
